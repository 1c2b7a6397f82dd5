// What the subcommands share. The parser stays behind this class, since it is slow to compile.
#pragma once

#include <bndbm/bndbm.h>

#include <functional>
#include <memory>
#include <nlohmann/json.hpp>

#include "src/nn/names.h"

namespace CLI {
class App;
}

namespace bndbm::cli {

using Json = nlohmann::ordered_json;

/// Options that contradict each other: exit status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Declares a subcommand's arguments. Each writes to its target, whose value is the default.
class Arguments {
 public:
  explicit Arguments(CLI::App& app) : app_(app) {}

  /// A positional argument, or an option if `name` starts with a dash.
  void required(const std::string& name, std::string& target, const std::string& help);
  void text(const std::string& name, std::optional<std::string>& target, const std::string& help);
  void flag(const std::string& name, bool& target, const std::string& help);
  /// `T` is int64_t or double, an optional one, or a vector of int64_t.
  template <typename T>
  void number(const std::string& name, T& target, double least, double most,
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

  /// `--scale` and `--label-column`.
  void reading(ReadOptions& options);
  /// `--binarize`, in place of what a saved model remembers.
  void binarize(std::optional<Binarize>& target);

 private:
  void one_of(const std::string& name, const std::vector<std::string>& words,
              const std::string& current, const std::string& help,
              const std::function<void(const std::string&)>& set);

  CLI::App& app_;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Arguments& arguments) = 0;
  /// Does the work and returns what to print.
  virtual Json run(at::Device device) = 0;
};

std::unique_ptr<Command> train_command();
std::unique_ptr<Command> features_command();
std::unique_ptr<Command> sample_command();
std::unique_ptr<Command> info_command();
std::unique_ptr<Command> evaluate_command();
std::unique_ptr<Command> probe_command();

}  // namespace bndbm::cli
