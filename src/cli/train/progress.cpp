#include "src/cli/train/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include "src/cli/notices.h"

namespace bndbm::cli {

ProgressBar::~ProgressBar() { close_line(); }

void ProgressBar::close_line() {
  if (std::exchange(line_is_open_, false)) {
    say("\n");
  }
}

double ProgressBar::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void ProgressBar::update(const Progress& progress, const std::string& note) {
  static const bool terminal = isatty(STDERR_FILENO) != 0;
  constexpr int64_t kWidth = 20;
  note_ = note.empty() ? note_ : note;
  const double now = seconds();
  ++phase_steps_;
  const bool last = progress.step == progress.steps;
  if (!last && now - last_shown_ < (terminal ? 0.1 : 10)) {
    return;
  }
  const int64_t left =
      std::lround((now - phase_start_) * static_cast<double>(progress.steps - progress.step) /
                  static_cast<double>(phase_steps_));
  const std::string phase = progress.pretraining_layer > 0
                                ? fmt::format("pretraining layer {}, ", progress.pretraining_layer)
                                : "";
  const std::string line = fmt::format(
      "{}epoch {}/{} [{:<{}}] {:3}% {}:{:02} left{}{}", phase, progress.epoch, progress.epochs,
      std::string(kWidth * progress.step / progress.steps, '='), kWidth,
      100 * progress.step / progress.steps, left / 60, left % 60, note_.empty() ? "" : ", ", note_);
  line_is_open_ = terminal && !last;
  say((terminal ? "\r\x1b[K" : "") + line + (line_is_open_ ? "" : "\n"));
  last_shown_ = now;
  phase_steps_ = last ? 0 : phase_steps_;
  phase_start_ = last ? now : phase_start_;
}

}  // namespace bndbm::cli
