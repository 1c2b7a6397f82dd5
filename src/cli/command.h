// What the subcommands share. The parser stays behind this class, since it is slow to compile.
#pragma once

#include <bndbm/bndbm.h>

#include <functional>
#include <memory>
#include <nlohmann/json.hpp>

#include "src/cli/notices.h"

namespace CLI {
class App;
}

namespace bndbm::cli {

using Json = nlohmann::ordered_json;

inline const Names<bool> kSwitchNames{{"on", true}, {"off", false}};
inline const std::vector<std::string> kModelExtensions{".pt", ".safetensors"};

/// Options that contradict each other are a c10::ValueError, here as in the library: exit status 2.
inline void require_usage(bool holds, const std::string& message) {
  TORCH_CHECK_VALUE(holds, message);
}

/// Runs `work`, whose errors can only come from the options.
template <typename Work>
auto as_usage(const Work& work) {
  try {
    return work();
  } catch (const c10::Error& error) {
    C10_THROW_ERROR(ValueError, error.what_without_backtrace());
  }
}

/// What has been read, once its report is announced.
template <typename Read>
Read announced(Read read) {
  announce(read.report);
  return read;
}

inline Examples announced(Examples examples) {
  announce(examples.inputs.report);
  announce(examples.outputs.report);
  return examples;
}

/// The names in arguments such as "a,b".
std::vector<std::string> split_at_commas(const std::vector<std::string>& lists);

/// The names and values in the arguments NAME=VALUE of an `option`. Each is split at its first "=".
std::map<std::string, std::string> split_at_equals(const std::string& option,
                                                   const std::vector<std::string>& pairs);

/// `model`, and if `--mirror` is `asked` for, with that option turned on.
AnyModel mirrored(AnyModel model, bool asked);

/// `--targets`: a file, or else names of columns.
Targets targets_named(const std::optional<std::string>& argument);

constexpr const char* kTargetsHelp =
    "What a conditional model predicts: a file, or names of DATA's columns";
constexpr const char* kMirrorHelp =
    "Give a picture and its mirror image the same features, which suits photographs";
constexpr const char* kLayerHelp =
    "top, all, or a layer's number, from 1 beside the data (default: top, or all with --patch)";

/// The labels of `data`: its label column if the argument is "-", else those in that file.
std::vector<std::string> labels_named(const std::string& argument, const Dataset& data,
                                      const ReadOptions& options);

/// Declares a subcommand's arguments. Each writes to its target, whose value is the default.
class Arguments {
 public:
  explicit Arguments(CLI::App& app, const std::optional<std::string>& section = {});

  /// Declares under a heading of the help.
  [[nodiscard]] Arguments section(const std::string& heading) const {
    return Arguments(app_, heading);
  }
  [[nodiscard]] bool has(const std::string& name) const;
  /// The name of an option of this section that the command line has.
  [[nodiscard]] std::optional<std::string> first_given() const;

  /// A positional argument, or an option if `name` starts with a dash.
  void required(const std::string& name, std::string& target, const std::string& help);
  void text(const std::string& name, std::optional<std::string>& target, const std::string& help);
  /// An option that may be repeated. With `one_each`, it takes one argument each time.
  void texts(const std::string& name, std::vector<std::string>& target, const std::string& help,
             bool one_each = false);
  void flag(const std::string& name, bool& target, const std::string& help);
  /// `T` is int64_t or double, an optional one, or a vector of int64_t.
  template <typename T>
  void number(const std::string& name, T& target, double least, double most,
              const std::string& help);
  /// Sizes from 0 to a million, or the word `auto`.
  void sizes(const std::string& name, std::vector<int64_t>& target, bool& is_auto,
             const std::string& help);
  /// The required `--out`, whose extension must be one of `extensions`.
  void output(std::string& target, const std::vector<std::string>& extensions,
              const std::string& help);

  template <typename Target, typename Enum>
  void choice(const std::string& name, Target& target, const Names<Enum>& names,
              const std::string& help) {
    std::vector<std::string> words;
    std::string current;
    for (const auto& [word, value] : names) {
      words.push_back(word);
      current = target == value ? word : current;
    }
    one_of(name, words, current, help,
           [&target, names](const std::string& word) { target = names.at(word); });
  }

  /// `--NAME` and `--no-NAME`.
  void either(const std::string& name, std::optional<bool>& target, const std::string& help);

  /// How data is read, and how labels are.
  void reading(ReadOptions& options);
  void labelling(ReadOptions& options);
  /// `--binarize`, in place of what a saved model remembers.
  void binarize(std::optional<Binarize>& target);

  void one_of(const std::string& name, const std::vector<std::string>& words,
              const std::string& current, const std::string& help,
              const std::function<void(const std::string&)>& set);

 private:
  CLI::App& app_;
  std::string section_;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Arguments& arguments) = 0;
  /// Does the work and returns what to print, or null. No graph is built unless the work asks for
  /// one.
  virtual Json run(at::Device device) = 0;
  /// Whether the processes of a launcher do its work together.
  [[nodiscard]] virtual bool works_as_one_job() const { return false; }
};

std::unique_ptr<Command> train_command();
std::unique_ptr<Command> features_command();
std::unique_ptr<Command> sample_command();
std::unique_ptr<Command> info_command();
std::unique_ptr<Command> evaluate_command();
std::unique_ptr<Command> probe_command();
std::unique_ptr<Command> complete_command();
std::unique_ptr<Command> score_command();
std::unique_ptr<Command> couplings_command();
std::unique_ptr<Command> finetune_command();
std::unique_ptr<Command> predict_command();
std::unique_ptr<Command> convert_command();
std::unique_ptr<Command> bayes_query_command();
std::unique_ptr<Command> bayes_sample_command();
std::unique_ptr<Command> bayes_score_command();
std::unique_ptr<Command> bayes_fit_command();
std::unique_ptr<Command> bayes_independent_command();

}  // namespace bndbm::cli
