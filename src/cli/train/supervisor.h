#pragma once

#include "src/cli/train/log.h"
#include "src/cli/train/progress.h"
#include "src/io/pictures.h"

namespace bndbm::cli {

/// What surrounds any training: its progress, log, report, checkpoint and signals.
class Supervisor {
 public:
  /// An epoch's measures. They must leave training's randomness alone.
  using Measure = std::function<Json(const Progress&)>;

  void declare(Arguments& arguments);

  /// Throws unless `out` and its own files can be written, and differ from each other and the
  /// `inputs`.
  void check_outputs(const std::string& out, std::vector<std::string> inputs) const;

  /// Sets the options' checkpoint and callbacks. Epochs are measured for a log or a report, or
  /// `always`.
  template <typename Options>
  Options attach(Options options, const Measure& measure, bool always) {
    options.checkpoint(checkpoint()).should_stop(was_signalled);
    return is_first_rank
               ? options.on_progress(watcher(always || log_path_ || report_ ? measure : nullptr))
               : options;
  }

  /// Runs `fit`, and throws if a signal stopped it. Returns its seconds and last held-out measures.
  Json run(const std::function<bool()>& fit);

  [[nodiscard]] bool has_report() const { return report_.has_value(); }
  void write_report(const std::string& out, Json settings,
                    const std::vector<Picture>& pictures = {}) const;

  /// The others neither print nor write.
  bool is_first_rank = true;

 private:
  static bool was_signalled();
  [[nodiscard]] bool resumes() const;
  [[nodiscard]] std::optional<CheckpointOptions> checkpoint() const;
  std::function<void(const Progress&)> watcher(const Measure& measure);

  std::optional<std::string> log_path_;
  std::optional<std::string> report_;
  std::optional<std::string> checkpoint_;
  double checkpoint_seconds_ = 60;
  bool resume_ = false;
  std::optional<EpochLog> log_;
  std::optional<ProgressBar> bar_;
};

}  // namespace bndbm::cli
