#include "src/training/verdict.h"

#include <fmt/format.h>

#include "src/engine/gaps.h"
#include "src/nn/fold.h"
#include "src/nn/health.h"
#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "src/nn/steady.h"
#include "src/training/statistics.h"

namespace bndbm {
namespace {

constexpr int64_t kStarts = 50;

// A sure lower bound on log Z: the best of the mean-field solutions that free units find from some
// `rows`, and from as many random states.
double mean_field_log_partition(engine::Machine machine, const at::Tensor& rows, RandomKey key) {
  constexpr int64_t kPasses = 15;
  Tensors states = infer(machine, rows, 2);
  const Tensors noise = machine.initial_states(rows.size(0), key);
  for (size_t layer = 0; layer < states.size(); ++layer) {
    states[layer] = at::cat({states[layer], noise[layer]});
  }
  machine.takes_gaps = true;  // So that the bound has the visible units' entropy.
  return machine.bound(engine::Sweep(machine, states).mean_field(kPasses).states())
      .max()
      .item<double>();
}

}  // namespace

void deliver(Verdict verdict, const TrainOptions& options) {
  if (verdict.loses() && verdict.epochs > 0) {
    verdict.advice.push_back(fmt::format(
        "on {} rows the model does no better than independent columns ({:.4g} against {:.4g}); "
        "the columns may be unrelated, or else try more rows, smaller layers or more epochs",
        verdict.held_out_rows > 0 ? "held-out" : "its training", *verdict.log_likelihood,
        verdict.independent));
  }
  if (options.on_verdict()) {
    options.on_verdict()(verdict);
  } else if (options.group().rank == 0) {
    for (const std::string& advice : verdict.advice) {
      TORCH_WARN("bndbm: ", advice);
    }
  }
}

Examiner::Examiner(DBM model, const Watch& watch, Trajectory& trajectory, const Rows& rows,
                   const TrainOptions& options, RandomKey key)
    : model_(std::move(model)),
      watch_(watch),
      trajectory_(trajectory),
      rows_(rows),
      checks_ladder_(options.negative_phase() == NegativePhase::Trajectory) {
  const auto drawn = [&](const at::Tensor& some) {
    const at::Tensor& like = model_->layers[0]->bias;
    return drawn_input(model_->options, inference_input(some, like, model_->options.binarize()),
                       key);
  };
  held_out_ = drawn(watch.held_out(rows, options.valid()));
  learned_ = drawn(watch.learned(rows));
}

LogPartition Examiner::log_partition(const engine::Machine& machine, bool thorough, RandomKey key) {
  constexpr double kMostBitsEnumerated = 10;
  if (!checks_ladder_ && enumerated_bits(machine) <= kMostBitsEnumerated) {
    return {exact_log_partition(machine)};
  }
  LogPartition log_z = thorough ? trajectory_.checked_log_partition(machine, key.fork(0))
                                : trajectory_.reach(machine, key.fork(0)).log_partition();
  const at::Tensor learned = inference_input(*model_, learned_);
  const double least = mean_field_log_partition(machine, learned.slice(0, 0, kStarts), key.fork(1));
  if (checks_ladder_ && !thorough) {
    trajectory_.check(least, learned, key.fork(2));
  }
  log_z.value = std::max(log_z.value, least);
  return log_z;
}

const at::Tensor& Examiner::column_means() {
  if (model_->layers[0]->standard) {
    means_ = at::zeros_like(model_->layers[0]->mean);
  } else if (!means_.defined()) {
    means_ = data_means(rows_, held_out_, model_->options.binarize(),
                        *visible_units(model_->options), watch_.row_weights());
  }
  return means_;
}

Figures Examiner::measure(bool thorough, RandomKey key) {
  const auto steady = steady_for(*model_);
  if (checks_ladder_ && !thorough) {
    trajectory_.balance(column_means(), key.fork(-1));
  }
  const engine::Machine machine = fold(*model_);
  const LogPartition log_z = log_partition(machine, thorough, key);
  const auto bound = [&](const at::Tensor& rows) {
    const at::Tensor input = inference_input(*model_, rows);
    const at::Tensor logs =
        machine.bound(infer(machine, input, model_->options.mean_field_steps()));
    return in_data_units(*model_, logs.to(at::kDouble), input) - log_z.value;
  };
  return {bound(held_out_), bound(learned_).mean().item<double>(), log_z.error};
}

Verdict Examiner::verdict(RandomKey key) {
  constexpr int64_t kHiddenSamples = 20;
  const auto steady = steady_for(*model_);
  constexpr int64_t kRowsWithGaps = 50;
  Verdict verdict = watch_.verdict();
  const engine::Machine machine = fold(*model_);
  const at::Tensor rows = inference_input(
      *model_, has_gaps(machine, held_out_) ? held_out_.slice(0, 0, kRowsWithGaps) : held_out_);
  verdict.independent = watch_.mean(independent_control(*model_, column_means(), rows));
  if (machine.has_energy()) {
    const auto samples = machine.layers() == 2 ? std::nullopt : std::optional(kHiddenSamples);
    verdict.log_likelihood =
        watch_.mean(in_data_units(*model_, sums_with_gaps(machine, rows, samples, key.fork(0)).rows,
                                  rows)) -
        log_partition(machine, /*thorough=*/true, key.fork(1)).value;
  }
  int64_t hidden = 0;
  for (const LayerHealth& layer : health_of(*model_, watch_.learned(rows_))) {
    verdict.dead_units += layer.dead + layer.saturated;
    verdict.duplicate_units += layer.duplicate;
  }
  for (size_t layer = 1; layer < machine.layers(); ++layer) {
    hidden += machine.biases[layer].size(0);
  }
  if (const int64_t idle = verdict.dead_units + verdict.duplicate_units; 2 * idle > hidden) {
    verdict.advice.push_back(
        fmt::format("{} of the {} hidden units are dead or copies of others, so smaller layers may "
                    "do as well; try --layers auto",
                    idle, hidden));
  }
  return verdict;
}

}  // namespace bndbm
