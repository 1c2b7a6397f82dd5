#pragma once

#include "src/cli/command.h"
#include "src/cli/train/progress.h"

namespace bndbm::cli {

/// What surrounds any training in a terminal: its progress, journal, checkpoint and signals.
class Supervisor {
 public:
  void declare(Arguments& arguments);

  /// Throws unless `out` and its own files can be written, and differ from each other and the
  /// `inputs`.
  void check_outputs(const std::string& out, std::vector<std::filesystem::path> inputs) const;

  /// Sets the options' checkpoint and callbacks.
  template <typename Options>
  Options attach(Options options) {
    options.checkpoint(checkpoint()).should_stop(was_signalled);
    return is_first_rank ? options.on_progress([this](const Progress& now) { show(now); })
                         : options;
  }

  /// Says a run's advice, and keeps its figures for the summary.
  void hear(const Verdict& verdict);

  /// Runs `fit`, and throws if a signal stopped it. Returns its seconds, held-out measures and
  /// verdict.
  Json run(const AnyModel& model, const Examples& data, JournalOptions journal,
           const std::function<bool()>& fit);

  /// Saves the model, and then writes the pictures and the report.
  void finish(const AnyModel& model, const std::string& out, const Json& settings) const;

  /// The others neither print nor write.
  bool is_first_rank = true;

 private:
  static bool was_signalled();
  [[nodiscard]] std::optional<CheckpointOptions> checkpoint() const;
  void show(const Progress& progress);

  std::optional<std::string> log_;
  std::optional<std::string> report_;
  std::optional<std::string> checkpoint_;
  double checkpoint_seconds_ = 60;
  bool resume_ = false;
  Json verdict_ = Json::object();
  std::optional<Journal> journal_;
  std::optional<ProgressBar> bar_;
};

}  // namespace bndbm::cli
