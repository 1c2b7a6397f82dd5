#include "src/training/loop.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <bndbm/names.h>

#include <numbers>

#include "src/storage/safetensors.h"
#include "src/training/divergence.h"

namespace bndbm {
namespace {

constexpr const char* kPace = "pace";

void check_shared(const TrainOptions& options) {
  check_at_least("epochs", options.epochs().value_or(0), 0);
  check_at_least("a batch_size", options.batch_size(), 1);
  check_at_least("a learning_rate", options.learning_rate().value(), 0);
  check_at_least("a weight_decay", options.weight_decay(), 0);
  check_at_least("an l1", options.l1().value_or(0), 0);
  const double validation = options.validation().value_or(0);
  TORCH_CHECK(validation >= 0 && validation < 1, "expected a validation in [0, 1), got ",
              validation);
  if (const auto& checkpoint = options.checkpoint()) {
    check_at_least("seconds between checkpoints", checkpoint->seconds(), 0);
  }
  const Group& group = options.group();
  TORCH_CHECK(group.rank >= 0 && group.rank < group.size && (group.size == 1 || group.all_reduce),
              "expected a group with an all_reduce and a rank below its size, got rank ",
              group.rank, " of ", group.size);
}

void check_row_weights(const at::Tensor& weights, int64_t rows) {
  TORCH_CHECK(weights.sizes().equals({rows}), "expected a weight for each of ", rows, " rows, got ",
              weights.sizes());
  const auto total = weights.sum(at::kDouble).item<double>();
  TORCH_CHECK(weights.min().item<double>() >= 0 && total > 0 && std::isfinite(total),
              "expected finite row weights of 0 or more, and not all 0");
}

// Systematic resampling: a row comes as often as its share of the weights says, give or take 1.
at::Tensor epoch_order(int64_t rows, const at::Tensor& weights, RandomKey key) {
  at::Tensor order = shuffled(rows, key);
  if (!weights.defined()) {
    return order;
  }
  const at::Tensor ends = weights.to(at::kCPU, at::kDouble).index_select(0, order).cumsum(0);
  const at::Tensor marks =
      shuffled(rows, key.fork(0)) + at::rand({1}, generator_for(key.fork(1)), at::kDouble);
  return order.index_select(0,
                            at::searchsorted(ends, marks * (ends[-1] / rows), false, /*right=*/true)
                                .clamp_max_(rows - 1));
}

bool passes(const std::function<void()>& check) {
  try {
    check();
  } catch (const Divergence&) {
    return false;
  }
  return true;
}

}  // namespace

double rate_factor(Schedule schedule, double share_done) {
  switch (schedule) {
    case Schedule::Linear:
      return 1 - share_done;
    case Schedule::Cosine:
      return (1 + std::cos(std::numbers::pi * share_done)) / 2;
    case Schedule::Constant:
      break;
  }
  return 1;
}

int64_t epochs_for(const TrainOptions& options, int64_t rows, int64_t fewest, int64_t steps) {
  const int64_t batches = (rows - 1) / std::max<int64_t>(options.batch_size(), 1) + 1;
  return options.epochs().value_or(std::max(fewest, (steps - 1) / batches + 1));
}

TrainOptions with_defaults(TrainOptions options, double learning_rate) {
  return options.learning_rate(options.learning_rate().value_or(learning_rate))
      .schedule(options.schedule().value_or(Schedule::Linear));
}

at::Generator generator_for(RandomKey key) { return at::detail::createCPUGenerator(key.seed); }

at::Tensor shuffled(int64_t count, RandomKey key) {
  return at::randperm(count, generator_for(key), at::kLong);
}

void check_at_least(const char* name, double value, double least) {
  TORCH_CHECK(std::isfinite(value) && value >= least, "expected ", name, " of ", least,
              " or more, got ", value);
}

Loop::Loop(torch::nn::Module& model, TrainOptions options, RandomKey key)
    : model_(model), options_(std::move(options)) {
  check_shared(options_);
  memory.key = key;
}

bool Loop::decide_tuning(bool by_default) {
  const std::string& bytes = checkpoint_to_resume();
  if (!bytes.empty()) {
    by_default = about_file(options_.checkpoint().value().path(),
                            [&] { return settings_in(bytes).contains("tuning"); });
  }
  tunes_ = options_.tuning().value_or(by_default);
  return tunes_;
}

void Loop::replan(TrainOptions options) {
  check_shared(options);
  options_ = std::move(options);
}

void Loop::end() {
  lock_.reset();
  checkpoint_bytes_.reset();
}

double Loop::pace() const {
  return memory.tensors.contains(kPace) ? memory.tensors.at(kPace).item<double>() : 1;
}

void Loop::set_pace(double pace) { memory.tensors[kPace] = at::scalar_tensor(pace, at::kDouble); }

bool Loop::begin(const Json& settings, const std::vector<Rows>& data) {
  const at::Tensor& weights = options_.row_weights();
  if (weights.defined()) {
    check_row_weights(weights, data.front().size());
  }
  memory.layer = memory.done = 0;
  memory.finished = resumes_ = false;
  memory.tensors.erase(kPace);
  learned_rows.reset();
  saved_at_ = std::chrono::steady_clock::now();
  const auto& checkpoint = options_.checkpoint();
  if (!checkpoint && options_.group().size == 1) {
    return false;
  }
  settings_ = checkpoint ? checkpoint->tags() : Settings();
  Json all{{"batch_size", options_.batch_size()},
           {"learning_rate", options_.learning_rate().value()},
           {"schedule", name_of(kScheduleNames, options_.schedule().value())},
           {"weight_decay", options_.weight_decay()},
           {"dtype", c10::toString(model_.parameters().front().scalar_type())}};
  all.update(settings);
  // How the data was read shows in its fingerprint.
  for (const char* key : {"format_version", "schema", "input_schema", "output_schema"}) {
    all.erase(key);
  }
  for (size_t index = 0; index < data.size(); ++index) {
    all[index == 0 ? "the data" : "the targets"] = fingerprint(data[index]);
  }
  if (tunes_) {
    all.update({{"tuning", true}, {"validation", options_.validation().value_or(NAN)}});
    if (options_.valid()) {
      all["the held-out rows"] = fingerprint(*options_.valid());
    }
    if (options_.valid_inputs()) {
      all["the held-out inputs"] = fingerprint(*options_.valid_inputs());
    }
  }
  if (weights.defined()) {
    all["the row weights"] = fingerprint(weights.unsqueeze(1));
  }
  for (const auto& [name, value] : all.items()) {
    settings_[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }

  const std::string bytes = checkpoint_to_resume();
  checkpoint_bytes_.reset();
  if (bytes.empty()) {
    synchronize();
    return false;
  }
  about_file(checkpoint.value().path(), [&] { restore(bytes); });
  resumes_ = true;
  return true;
}

// Only rank 0 touches the file, so the others need not share its disk.
const std::string& Loop::checkpoint_to_resume() {
  if (!checkpoint_bytes_) {
    checkpoint_bytes_ =
        broadcast(options_.group(), read_checkpoint(), model_.parameters().front().device());
  }
  return *checkpoint_bytes_;
}

std::string Loop::read_checkpoint() {
  const auto& checkpoint = options_.checkpoint();
  if (!checkpoint || options_.group().rank != 0) {
    return {};
  }
  lock_.emplace(checkpoint->path());
  const Draft can_be_written(checkpoint->path(), /*sole_writer=*/true);
  if (!std::filesystem::exists(checkpoint->path())) {
    return {};
  }
  return about_file(checkpoint->path(), [&] {
    const Bytes bytes = read_file(checkpoint->path(), stored_limits(kNotACheckpoint));
    TORCH_CHECK(checkpoint->resume() || is_of_finished_run(bytes.view),
                "it holds an unfinished run; go on with --resume, or remove it to start afresh");
    return std::string(checkpoint->resume() ? bytes.view : "");
  });
}

void Loop::synchronize() {
  if (options_.group().size > 1) {
    about_file("the state of rank 0", [&] {
      restore(broadcast(options_.group(), snapshot(), model_.parameters().front().device()));
    });
  }
}

std::string Loop::snapshot() const {
  Memory whole = memory;
  for (at::Tensor& states : whole.chains) {
    states = gather(options_.group(), states, options_.chains());
  }
  return format_checkpoint(model_, whole, settings_);
}

void Loop::restore(std::string_view bytes) {
  memory = restore_checkpoint(bytes, model_, settings_);
  for (at::Tensor& states : memory.chains) {
    TORCH_CHECK(states.dim() == 2 && states.size(0) == options_.chains(), kDamaged,
                "it has another count of chains than it says");
    states = Shard(options_.group(), options_.chains()).of(states);
  }
}

void Loop::save() {
  const std::string bytes = snapshot();
  if (options_.group().rank == 0) {
    Draft(options_.checkpoint().value().path(), /*sole_writer=*/true).append(bytes).commit();
  }
  // A rank that left before the file was written could end the job, and the writing with it.
  broadcast(options_.group(), "written", model_.parameters().front().device());
  saved_at_ = std::chrono::steady_clock::now();
}

Loop::Requests Loop::own_requests() const {
  const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - saved_at_;
  return {options_.checkpoint() && waited.count() >= options_.checkpoint()->seconds(),
          options_.should_stop() && options_.should_stop()()};
}

void Loop::sum(std::vector<at::Tensor*> tensors) {
  requests_ = own_requests();
  if (options_.group().size == 1) {
    return;
  }
  at::Tensor votes = at::tensor({requests_.save ? 1 : 0, requests_.stop ? 1 : 0})
                         .to(model_.parameters().front().options());
  tensors.push_back(&votes);
  sum_over(options_.group(), tensors);
  requests_ = {votes[0].item<bool>(), votes[1].item<bool>()};
}

at::Tensor Loop::kept(const std::string& kind, const at::Tensor& parameter) {
  if (!names_.contains(parameter.unsafeGetTensorImpl())) {
    for (const auto& item : model_.named_parameters()) {
      names_[item.value().unsafeGetTensorImpl()] = item.key();
    }
  }
  at::Tensor& found = memory.tensors[kind + "/" + names_.at(parameter.unsafeGetTensorImpl())];
  TORCH_CHECK(!found.defined() || found.sizes() == parameter.sizes(), "the checkpoint: ", kDamaged,
              "its ", kind, " has a wrong shape");
  // The model may have moved to another device or dtype since the last step.
  found = found.defined() ? found.to(parameter.options()) : at::zeros_like(parameter);
  return found;
}

at::Tensor Loop::order_of(const Phase& phase, int64_t epoch) const {
  const at::Tensor& weights = options_.row_weights();
  if (!learned_rows.defined()) {
    return epoch_order(phase.rows, weights, phase.order.fork(epoch));
  }
  const at::Tensor own = weights.defined() ? weights.cpu().index_select(0, learned_rows) : weights;
  return learned_rows.index_select(0,
                                   epoch_order(learned_rows.size(0), own, phase.order.fork(epoch)));
}

void Loop::end_step(const Phase& phase, Progress& progress) {
  const bool is_due =
      progress.step % kStepsBetweenChecks == 0 || requests_.save || progress.step == progress.steps;
  if (phase.check && !phase.watch && is_due) {
    phase.check();
  }
  bool goes_on = !phase.watch || phase.watch(progress);
  progress.ends_epoch &= memory.done == progress.step;
  goes_on &= !progress.ends_epoch || !phase.end_epoch || phase.end_epoch(progress);
  memory.finished = (memory.done == progress.steps || !goes_on) && phase.pretraining_layer == 0;
  if (options_.on_progress()) {
    options_.on_progress()(progress);
  }
  // When a watched run goes back must not depend on the clock, so here a failed check only keeps
  // the earlier file.
  if (options_.checkpoint() && (requests_.save || requests_.stop || memory.finished) &&
      (!phase.watch || passes(phase.check))) {
    save();
  }
}

bool Loop::run(const Phase& phase) {
  const int64_t rows = learned_rows.defined() ? learned_rows.size(0) : phase.rows;
  const int64_t size = std::min(options_.batch_size(), rows);
  const int64_t batches = (rows - 1) / size + 1;
  const int64_t steps = phase.epochs * batches;
  if (std::exchange(memory.layer, phase.pretraining_layer) != phase.pretraining_layer) {
    memory.done = 0;
  }
  TORCH_CHECK(memory.done <= steps, "the checkpoint: ", kDamaged, "it is at step ", memory.done,
              " of a run of ", steps);
  int64_t ordered_epoch = 0;
  for (at::Tensor order; memory.done < steps && !memory.finished;) {
    const int64_t batch = memory.done % batches;
    const double share_done = static_cast<double>(memory.done) / static_cast<double>(steps);
    Progress progress{
        memory.done / batches + 1,
        phase.epochs,
        ++memory.done,
        steps,
        *options_.learning_rate() * pace() * rate_factor(*options_.schedule(), share_done),
        batch + 1 == batches,
        phase.pretraining_layer,
        {}};
    if (std::exchange(ordered_epoch, progress.epoch) != progress.epoch) {
      order = order_of(phase, progress.epoch);
    }
    const at::Tensor numbers = order.slice(0, batch * size, (batch + 1) * size);
    const Shard shard(options_.group(), numbers.size(0));
    phase.step({shard.of(numbers), shard,
                progress.learning_rate * batch_share(shard.total, rows, size), share_done});
    end_step(phase, progress);
    if (requests_.stop && !memory.finished) {
      return false;
    }
  }
  return true;
}

}  // namespace bndbm
