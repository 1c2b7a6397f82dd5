#include "src/cli/train/supervisor.h"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/util/ScopeExit.h>
#include <fmt/format.h>

#include <csignal>

#include "src/cli/inputs.h"
#include "src/io/report.h"
#include "src/storage/file.h"

namespace bndbm::cli {
namespace {

// The progress bar shows the first of these that an epoch has.
constexpr std::array kHeldOutMeasures{"valid_accuracy", "valid_log_likelihood", "valid_bound",
                                      "valid_reconstruction_error"};

std::atomic<bool> signalled = false;

void on_stop_signals(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
}

std::string held_out_note(const Json& line) {
  for (std::string name : kHeldOutMeasures) {
    if (line.contains(name)) {
      const double value = line[name];
      std::ranges::replace(name, '_', ' ');
      return fmt::format("{} {:.4g}", name, value);
    }
  }
  return "";
}

}  // namespace

void Supervisor::declare(Arguments& arguments) {
  arguments.text("--log", log_path_, "Write each epoch's measures to this JSON Lines file");
  arguments.text("--report", report_, "Write an HTML report to this file");
  arguments.text("--checkpoint", checkpoint_,
                 "Keep the run's state in this file, also on SIGINT and SIGTERM");
  arguments.number("--checkpoint-seconds", checkpoint_seconds_, 0, 1e9,
                   "The time between checkpoints");
  arguments.flag("--resume", resume_, "Go on from the checkpoint if there is one");
}

void Supervisor::check_outputs(const std::string& out, std::vector<std::string> inputs) const {
  require_usage(checkpoint_ || !resume_, "--resume needs --checkpoint FILE");
  for (const auto& path : {std::optional(out), log_path_, report_, checkpoint_}) {
    if (path && is_first_rank) {
      check_output(*path, inputs);
      inputs.push_back(*path);
    }
  }
}

bool Supervisor::was_signalled() { return signalled; }

bool Supervisor::resumes() const { return resume_ && std::filesystem::exists(checkpoint_.value()); }

std::optional<CheckpointOptions> Supervisor::checkpoint() const {
  if (!checkpoint_) {
    return std::nullopt;
  }
  const uint64_t seed = at::detail::getDefaultCPUGenerator().current_seed();
  return CheckpointOptions(*checkpoint_)
      .seconds(checkpoint_seconds_)
      .resume(resume_)
      .tags({{"seed", std::to_string(seed)}});
}

std::function<void(const Progress&)> Supervisor::watcher(const Measure& measure) {
  return [this, measure](const Progress& progress) {
    Json line;
    if (measure && progress.ends_epoch && progress.pretraining_layer == 0) {
      line = {{"epoch", progress.epoch},
              {"step", progress.step},
              {"seconds", bar_->seconds()},
              {"learning_rate", progress.learning_rate}};
      line.update(measure(progress));
      log_->add(line);
    }
    bar_->update(progress, held_out_note(line));
  };
}

Json Supervisor::run(const std::function<bool()>& fit) {
  if (resume_ && is_first_rank) {
    fmt::print(
        stderr,
        fmt::runtime(resumes() ? "resuming from {}\n"
                               : "there is no checkpoint {} yet, so training starts afresh\n"),
        *checkpoint_);
  }
  log_.emplace(log_path_, resumes());
  bar_.emplace();
  // However the run ends, the bar's line is closed before anything else is printed.
  const auto leave = c10::make_scope_exit([this] { bar_.reset(); });
  if (checkpoint_) {
    on_stop_signals([](int) { signalled = true; });
  }
  TORCH_CHECK(fit(), "interrupted; the checkpoint is in ", checkpoint_.value(),
              ", so go on with --resume");
  if (checkpoint_) {
    on_stop_signals(SIG_DFL);
  }
  Json summary{{"seconds", bar_->seconds()}};
  for (const char* name : kHeldOutMeasures) {
    if (!log_->lines().empty() && log_->lines().back().contains(name)) {
      summary[name] = log_->lines().back()[name];
    }
  }
  return summary;
}

void Supervisor::write_report(const std::string& out, Json settings,
                              const std::vector<Picture>& pictures) const {
  if (report_) {
    for (const char* long_list : {"columns", "input_columns", "output_columns"}) {
      settings.erase(long_list);
    }
    write_file(*report_,
               format_report("Training report: " + out, settings, log_->lines(), pictures));
  }
}

}  // namespace bndbm::cli
