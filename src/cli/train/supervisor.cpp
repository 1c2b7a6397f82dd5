#include "src/cli/train/supervisor.h"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/util/ScopeExit.h>
#include <fmt/format.h>

#include <csignal>

namespace bndbm::cli {
namespace {

std::atomic<bool> signalled = false;

void on_stop_signals(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
}

}  // namespace

void Supervisor::declare(Arguments& arguments) {
  arguments.text("--log", log_, "Write each epoch's measures to this JSON Lines file");
  arguments.text("--report", report_, "Write an HTML report to this file");
  arguments.text("--checkpoint", checkpoint_,
                 "Keep the run's state in this file, also on SIGINT and SIGTERM");
  arguments.number("--checkpoint-seconds", checkpoint_seconds_, 0, 1e9,
                   "The time between checkpoints");
  arguments.flag("--resume", resume_, "Go on from the checkpoint if there is one");
}

void Supervisor::check_outputs(const std::string& out,
                               std::vector<std::filesystem::path> inputs) const {
  require_usage(checkpoint_ || !resume_, "--resume needs --checkpoint FILE");
  for (const auto& path : {std::optional(out), log_, report_, checkpoint_}) {
    if (path && is_first_rank) {
      check_output(*path, inputs);
      inputs.emplace_back(*path);
    }
  }
}

bool Supervisor::was_signalled() { return signalled; }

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

void Supervisor::show(const Progress& progress) {
  (*journal_)(progress);
  std::string note;
  if (const auto measures = journal_->held_out(); progress.ends_epoch && !measures.empty()) {
    note = fmt::format("{} {:.4g}", measures[0].first, measures[0].second);
    std::ranges::replace(note, '_', ' ');
  }
  if (note.empty() && progress.held_out) {
    note = fmt::format("held out {:.4g}", *progress.held_out);
  }
  if (!progress.note.empty()) {
    bar_->close_line();
    warn(progress.note);
  }
  bar_->update(progress, note);
}

void Supervisor::hear(const Verdict& verdict) {
  const std::string rows = verdict.held_out_rows > 0 ? "held_out" : "training";
  verdict_ = {
      {"epochs", verdict.epochs},
      {"best_epoch", verdict.best_epoch},
      {"setbacks", verdict.setbacks},
      {"learning_rate", verdict.learning_rate},
      {"weight_decay", verdict.weight_decay},
      {"l1", verdict.l1},
      {"training_rows", verdict.training_rows},
      {"held_out_rows", verdict.held_out_rows},
      {rows + "_log_likelihood", verdict.log_likelihood ? Json(*verdict.log_likelihood) : Json()},
      {"independent_log_likelihood", verdict.independent},
      {"dead_units", verdict.dead_units},
      {"duplicate_units", verdict.duplicate_units},
      {"advice", verdict.advice}};
  bar_->close_line();
  for (const std::string& advice : is_first_rank ? verdict.advice : std::vector<std::string>()) {
    warn(advice);
  }
}

Json Supervisor::run(const AnyModel& model, const Examples& data, JournalOptions journal,
                     const std::function<bool()>& fit) {
  const bool resumes = resume_ && std::filesystem::exists(checkpoint_.value());
  if (resume_ && is_first_rank) {
    say(resumes ? "resuming from " + *checkpoint_ + "\n"
                : "there is no checkpoint " + *checkpoint_ + " yet, so training starts afresh\n");
  }
  journal_.emplace(
      model, data,
      is_first_rank ? journal.log(log_).report(report_).resumes(resumes) : JournalOptions());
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
  for (const auto& [name, value] : journal_->held_out()) {
    summary[name] = value;
  }
  summary.update(verdict_);
  return summary;
}

void Supervisor::finish(const AnyModel& model, const std::string& out, const Json& settings) const {
  if (is_first_rank) {
    std::visit([&](const auto& one) { save(one, out); }, model);
    journal_->finish("Training report: " + out,
                     settings.dump(-1, ' ', false, Json::error_handler_t::replace));
  }
}

}  // namespace bndbm::cli
