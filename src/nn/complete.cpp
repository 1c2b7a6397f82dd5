#include <bndbm/nn/complete.h>

#include "src/engine/gaps.h"
#include "src/nn/checked.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "src/nn/reservoir.h"
#include "src/nn/steady.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

int64_t steps_of(const DBMImpl& model, const CompleteOptions& options) {
  const bool samples = options.method() == Completion::Gibbs;
  const bool anneals = options.draws() || anneals_chains(model.options);
  const int64_t steps = options.steps().value_or(!samples ? 30 : anneals ? 2000 : 300);
  TORCH_CHECK(steps >= 1, "complete: expected at least 1 step, got ", steps);
  TORCH_CHECK(options.draws().value_or(1) >= 1, "complete: expected at least 1 draw");
  TORCH_CHECK_VALUE(samples || !options.draws(), "--draws needs --method gibbs");
  return steps;
}

at::Tensor guess_gaps(const DBMImpl& model, const engine::Machine& machine, const at::Tensor& input,
                      const CompleteOptions& options, RandomKey key) {
  const int64_t steps = steps_of(model, options);
  const bool samples = options.method() == Completion::Gibbs;
  if (options.draws()) {
    return machine.units[0]->draw_at(checked::chain_probabilities(model, input, steps, key.fork(0)),
                                     key.fork(1));
  }
  if (samples && anneals_chains(model.options)) {
    return gap_probabilities(machine, input, steps, key);
  }
  const at::Tensor known = ~input.isnan();
  const at::Tensor start = at::where(known, input, machine.means[0]);
  engine::Sweep sweep(machine, infer(machine, start, model.options.mean_field_steps()),
                      {{.masks = {known}}});
  return samples ? chain_average(machine, sweep.gibbs(steps / 5, key.fork(0)), steps - steps / 5,
                                 key.fork(1))
                 : sweep.mean_field(steps).states()[0];
}

}  // namespace

at::Tensor checked::chain_probabilities(const DBMImpl& model, const at::Tensor& rows, int64_t steps,
                                        RandomKey key) {
  const PlainMath plain_math;
  const auto steady = steady_for(model);
  const engine::Machine machine = fold(model);
  const Reservoir* reservoir = current_reservoir(model, machine);
  return map_rows(rows, [&](const at::Tensor& some) {
    const bool starts_ready = reservoir != nullptr && some.isnan().all().item<bool>();
    const int64_t annealing = starts_ready ? 0 : steps / 2;
    engine::Sweep chains =
        starts_ready ? engine::Sweep(machine, reservoir_states(*reservoir, machine, some.size(0),
                                                               key.fork(2 + key.first_row)))
                     : annealed_chains(machine, some, annealing, key.fork(0));
    chains.gibbs(steps - annealing, key.fork(1));
    key.first_row += some.size(0);
    return Tensors{at::where(some.isnan(), machine.conditional(chains.states(), 0), some)};
  })[0];
}

at::Tensor checked::complete(const DBMImpl& model, const at::Tensor& rows,
                             const CompleteOptions& options, RandomKey key) {
  const PlainMath plain_math;
  steps_of(model, options);
  const auto steady = steady_for(model);
  const engine::Machine machine = fold(model);
  int64_t slices = 0;
  return map_rows(options.draws() ? rows.repeat_interleave(*options.draws(), 0) : rows,
                  [&](const at::Tensor& some) {
                    const at::Tensor given =
                        inference_input(some, machine.means[0], Binarize::None);
                    const at::Tensor guess = guess_gaps(
                        model, machine, inference_input(model, some), options, key.fork(slices++));
                    return Tensors{at::where(given.isnan(), values_of(model, guess), given)};
                  })[0];
}

at::Tensor complete(const DBM& model, const at::Tensor& visible, const CompleteOptions& options,
                    const std::optional<at::Generator>& generator) {
  DBMOptions with_gaps = model->options;
  with_gaps.schema().gaps = true;
  return checked::complete(*model, checked_rows(with_gaps, visible), options,
                           RandomKey::from(generator));
}

}  // namespace bndbm
