#include "src/training/watch.h"

#include <fmt/format.h>

#include "src/nn/input.h"
#include "src/training/divergence.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

constexpr int64_t kMostRowsMeasured = 2000;
constexpr int64_t kLearnedRowsMeasured = 500;
constexpr int64_t kEvenLooks = 20;
constexpr int64_t kPatientLooks = 6;
constexpr int64_t kMostSetbacks = 4;
constexpr double kSetbackPace = 0.3;
constexpr int64_t kSplitPurpose = -1;

// In the loop's memory: the watch's own records, and its copy of the best state.
constexpr std::string_view kOwn = "watch/";
constexpr std::string_view kModelCopy = "watch/model/";
constexpr std::string_view kMemoryCopy = "watch/memory/";
constexpr std::string_view kChainsCopy = "watch/chains/";
constexpr const char* kBestRows = "watch/best rows";

std::string named(std::string_view prefix, const auto& name) {
  return fmt::format("{}{}", prefix, name);
}

int64_t count_to_hold_out(const TrainOptions& options, int64_t rows) {
  if (const auto& share = options.validation()) {
    return std::min<int64_t>(std::llround(*share * static_cast<double>(rows)), rows - 1);
  }
  return rows < 50 ? 0 : std::min(std::clamp<int64_t>(rows / 20, 50, 1000), rows / 10);
}

// A model changes quickest at first, so there the looks come at 8, 12, 16, 24, 32... steps.
bool looks_at(int64_t step, int64_t steps) {
  const int64_t interval = std::max<int64_t>(steps / kEvenLooks, 8);
  const int64_t odd = step >> std::countr_zero(static_cast<uint64_t>(step));
  return step < 2 * interval ? step == steps || (step >= 8 && odd <= 3)
                             : (steps - step) % interval == 0;
}

}  // namespace

Watch::Watch(torch::nn::Module& model, Loop& loop, const TrainOptions& given, bool tunes,
             int64_t rows)
    : model_(model), loop_(loop), given_(given), tunes_(tunes), rows_(rows) {
  TORCH_CHECK(!given.valid() || given.valid()->size() > 0, "there are no held-out rows");
  if (!loop.resumes()) {
    std::erase_if(loop.memory.tensors,
                  [](const auto& item) { return item.first.starts_with(kOwn); });
  }
  if (tunes && !given.valid() && count_to_hold_out(given, rows) > 0) {
    split();
  }
}

void Watch::split() {
  const int64_t count = count_to_hold_out(given_, rows_);
  at::Tensor order = shuffled(rows_, loop_.memory.key.fork(kSplitPurpose));
  if (given_.row_weights().defined()) {
    // A row that stands for many others is too dear to hold out, and one for none tells nothing.
    const at::Tensor weights = given_.row_weights().to(at::kCPU, at::kDouble);
    const at::Tensor stays = (weights == 0).to(at::kByte) +
                             2 * ((weights > weights.sum() / 100) & (weights > 2 * weights.mean()));
    order = order.index_select(0, stays.index_select(0, order).argsort(/*stable=*/true, 0));
    const at::Tensor own =
        weights.index_select(0, order.slice(0, 0, std::min(count, kMostRowsMeasured)));
    held_weights_ = own.clamp_min(1e-300);
  }
  held_numbers_ = order.slice(0, 0, count);
  loop_.learned_rows = std::get<0>(order.slice(0, count).sort());
}

at::Tensor Watch::held_out(const Rows& data, const std::optional<Rows>& valid) const {
  if (valid) {
    return spread_rows(*valid, kMostRowsMeasured / 2);
  }
  return held_numbers_.defined() ? data.take(held_numbers_.slice(0, 0, kMostRowsMeasured))
                                 : learned(data);
}

at::Tensor Watch::learned(const Rows& data) const {
  const at::Tensor& numbers = loop_.learned_rows;
  return numbers.defined()
             ? data.take(numbers.slice(
                   0, 0, {}, std::max<int64_t>(numbers.size(0) / kLearnedRowsMeasured, 1)))
             : spread_rows(data, kLearnedRowsMeasured);
}

at::Tensor Watch::row_weights() const {
  const at::Tensor& weights = given_.row_weights();
  if (!held_numbers_.defined()) {
    return weights;
  }
  return (weights.defined() ? weights.cpu() : at::ones({rows_})).index_fill(0, held_numbers_, 0);
}

double Watch::mean(const at::Tensor& figures) const {
  const at::Tensor values = figures.to(at::kCPU, at::kDouble);
  const at::Tensor weights =
      held_weights_.defined() ? held_weights_.slice(0, 0, values.size(0)) : at::ones_like(values);
  return (values.dot(weights) / weights.sum()).item<double>();
}

// The standard error of that mean.
double Watch::spread(const at::Tensor& figures) const {
  return std::sqrt(mean((figures - mean(figures)).square()) / static_cast<double>(figures.size(0)));
}

double Watch::number(const std::string& name) const {
  const auto found = loop_.memory.tensors.find(named(kOwn, name));
  return found == loop_.memory.tensors.end() ? 0 : found->second.item<double>();
}

void Watch::set(const std::string& name, double value) {
  loop_.memory.tensors[named(kOwn, name)] = at::scalar_tensor(value, at::kDouble);
}

// All ranks go by the figures of rank 0, so that no processor's rounding can part them.
Figures Watch::agreed(const Figures& figures) const {
  const Group& group = given_.group();
  at::Tensor all = at::cat({at::tensor({figures.learned, figures.error}, at::kDouble),
                            figures.held_out.to(at::kCPU, at::kDouble)});
  if (group.size > 1) {
    all = (group.rank == 0 ? all : at::zeros_like(all)).to(model_.parameters().front().device());
    group.all_reduce(all);
  }
  return {all.slice(0, 2).cpu(), all[0].item<double>(), all[1].item<double>()};
}

void Watch::remember() {
  NamedTensors& kept = loop_.memory.tensors;
  for (const auto& [name, tensor] : NamedTensors(kept)) {
    if (!name.starts_with(kOwn)) {
      kept[named(kMemoryCopy, name)] = tensor.clone();
    }
  }
  for (const auto& item : tensors_of(model_)) {
    kept[named(kModelCopy, item.key())] = item.value().detach().clone();
  }
  for (size_t layer = 0; layer < loop_.memory.chains.size(); ++layer) {
    kept[named(kChainsCopy, layer)] =
        gather(given_.group(), loop_.memory.chains[layer], given_.chains());
  }
  set("step", static_cast<double>(loop_.memory.done));
}

void Watch::go_back() {
  const PlainMath plain_math;
  NamedTensors& kept = loop_.memory.tensors;
  std::erase_if(kept, [](const auto& item) { return !item.first.starts_with(kOwn); });
  for (const auto& [name, tensor] : NamedTensors(kept)) {
    if (name.starts_with(kMemoryCopy)) {
      kept[name.substr(kMemoryCopy.size())] = tensor.clone();
    }
  }
  for (const auto& item : tensors_of(model_)) {
    item.value().set_data(kept.at(named(kModelCopy, item.key())).clone());
  }
  Tensors& chains = loop_.memory.chains;
  for (chains.clear(); kept.contains(named(kChainsCopy, chains.size()));) {
    chains.push_back(
        Shard(given_.group(), given_.chains()).of(kept.at(named(kChainsCopy, chains.size()))));
  }
}

bool Watch::judge(const Figures& now, Progress& progress) {
  NamedTensors& kept = loop_.memory.tensors;
  const double figure = mean(now.held_out);
  require_health(std::isfinite(figure + now.learned), "the likelihood is no longer finite",
                 *loop_.options().learning_rate());
  const bool has_held_out = held_numbers_.defined() || given_.valid();
  progress.held_out = has_held_out ? std::optional(figure) : std::nullopt;
  const at::Tensor lead =
      kept.contains(kBestRows) ? now.held_out - kept[kBestRows].cpu() : at::ones_like(now.held_out);
  if (mean(lead) > 0) {
    kept[kBestRows] = now.held_out;
    set("best learned", now.learned);
  }
  // Of two states that the figures cannot tell apart, the later has the less noise in its weights.
  const double doubt = spread(lead) / 2 + now.error;
  if (mean(lead) >= -doubt) {
    remember();
    set("epoch", static_cast<double>(progress.epoch));
    set("bad looks", 0);
    return true;
  }
  const bool overfits = mean(lead) < -4 * doubt && now.learned > number("best learned");
  set("bad looks", overfits ? number("bad looks") + 1 : 0);
  return given_.epochs() || number("bad looks") < kPatientLooks;
}

// Returns whether the run goes on.
bool Watch::recover(const std::string& symptom, Progress& progress) {
  const double pace = loop_.pace() * kSetbackPace;
  const bool retries = !given_.learning_rate() && number("setbacks") < kMostSetbacks;
  progress.note = fmt::format("training diverged at step {}: {}; ", progress.step, symptom);
  if (!retries) {
    progress.note += fmt::format("it ends with the state of step {}", number("step"));
    set("cut short", 1);
    return false;
  }
  go_back();
  loop_.set_pace(std::min(pace, loop_.pace() * kSetbackPace));
  loop_.memory.done = static_cast<int64_t>(number("step"));
  remember();
  set("setbacks", number("setbacks") + 1);
  progress.note += fmt::format("it goes back to step {} with a rate of {:.3g}", number("step"),
                               *loop_.options().learning_rate() * loop_.pace());
  return true;
}

// The best of many quick figures is often a flattering one, so an earlier state must beat the last
// once more.
void Watch::settle(const Subject& subject, const Progress& progress) {
  NamedTensors& kept = loop_.memory.tensors;
  set("epochs", static_cast<double>(progress.epoch));
  if (number("step") < static_cast<double>(progress.step) && number("cut short") == 0) {
    const Figures last = agreed(subject.measure(/*thorough=*/true));
    const NamedTensors with_earlier = kept;
    remember();
    set("epoch", static_cast<double>(progress.epoch));
    const NamedTensors with_last = std::exchange(kept, with_earlier);
    go_back();
    const Figures earlier = agreed(subject.measure(/*thorough=*/true));
    const at::Tensor lead = earlier.held_out - last.held_out;
    kept = mean(lead) > spread(lead) / 2 + std::hypot(earlier.error, last.error) ? with_earlier
                                                                                 : with_last;
  }
  go_back();
  if (number("cut short") > 0) {
    subject.check_at_end();
  }
  std::erase_if(kept, [](const auto& item) {
    return item.first.starts_with(kOwn) && item.first.find('/', kOwn.size()) != std::string::npos;
  });
}

bool Watch::after_step(const Phase& phase, const Subject& subject, Progress& progress) {
  const bool looks = looks_at(progress.step, progress.steps);
  const bool is_last = progress.step == progress.steps;
  bool goes_on = true;
  try {
    if (looks || progress.step % kStepsBetweenChecks == 0) {
      phase.check();
    }
    if (is_last) {
      subject.check_at_end();
    }
    goes_on = !looks || judge(agreed(subject.measure(/*thorough=*/false)), progress);
  } catch (const Divergence& divergence) {
    goes_on = recover(divergence.symptom, progress);
    if (goes_on && number("setbacks") > 1 && subject.forget) {
      subject.forget();
    }
    // So early a state is no trained model.
    if (!goes_on && 10 * number("step") < static_cast<double>(progress.steps)) {
      throw;
    }
  }
  if (!goes_on || loop_.memory.done == progress.steps) {
    settle(subject, progress);
  }
  return goes_on;
}

bool Watch::run(Phase phase, const Subject& subject) {
  if (!tunes_) {
    const bool finished = loop_.run(phase);
    if (finished && phase.epochs > 0) {
      subject.check_at_end();
    }
    set("epochs", static_cast<double>(phase.epochs));
    set("epoch", static_cast<double>(phase.epochs));
    return finished;
  }
  if (!loop_.resumes() || loop_.memory.layer > 0) {
    loop_.memory.layer = loop_.memory.done = 0;
    if (Progress start; subject.is_new) {
      remember();
    } else {
      judge(agreed(subject.measure(/*thorough=*/false)), start);
    }
  }
  phase.watch = [&](Progress& progress) { return after_step(phase, subject, progress); };
  return loop_.run(phase);
}

Verdict Watch::verdict() const {
  const TrainOptions& options = loop_.options();
  const int64_t set_aside = held_numbers_.defined() ? held_numbers_.size(0) : 0;
  Verdict verdict{.training_rows = rows_ - set_aside,
                  .held_out_rows = given_.valid() ? given_.valid()->size() : set_aside,
                  .epochs = static_cast<int64_t>(number("epochs")),
                  .best_epoch = static_cast<int64_t>(number("epoch")),
                  .setbacks = static_cast<int64_t>(number("setbacks")),
                  .learning_rate = *options.learning_rate() * loop_.pace(),
                  .weight_decay = options.weight_decay(),
                  .l1 = options.l1().value_or(0)};
  if (number("cut short") > 0) {
    verdict.advice.push_back(
        fmt::format("training diverged in epoch {}, so the model is that of epoch {}; try a "
                    "learning rate well below {:g}{}",
                    verdict.epochs, verdict.best_epoch, verdict.learning_rate,
                    given_.learning_rate() ? ", or give none" : ""));
  }
  return verdict;
}

}  // namespace bndbm
