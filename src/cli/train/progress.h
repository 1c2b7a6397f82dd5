#pragma once

#include <bndbm/training/options.h>

#include <chrono>
#include <string>

namespace bndbm::cli {

/// Progress and time left on standard error: a bar on a terminal, else a line now and then.
class ProgressBar {
 public:
  ProgressBar() = default;
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// `note` stays on show until the next one that is not empty.
  void update(const Progress& progress, const std::string& note = "");

  [[nodiscard]] double seconds() const;
  /// Lets a message have a line of its own.
  void close_line();

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double phase_start_ = 0;
  int64_t phase_steps_ = 0;  // A resumed phase does not start at its first step.
  double last_shown_ = 0;
  bool line_is_open_ = false;
  std::string note_;
};

}  // namespace bndbm::cli
