#include <bndbm/nn/complete.h>

#include "src/nn/checked.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/layout.h"

namespace bndbm {
namespace {

constexpr int64_t kCompletionPasses = 30;
constexpr int64_t kCompletionSweeps = 300;
// A chain's probabilities are read so often, after a fifth of its sweeps.
constexpr int64_t kSweepsBetweenReadings = 4;

at::Tensor chain_average(const engine::Machine& machine, engine::Sweep& chains, int64_t sweeps,
                         RandomKey key) {
  chains.gibbs(sweeps / 5, key.fork(0));
  at::Tensor total = at::zeros_like(chains.states()[0]);
  int64_t readings = 0;
  for (int64_t done = sweeps / 5; done < sweeps; done += kSweepsBetweenReadings, ++readings) {
    chains.gibbs(std::min(kSweepsBetweenReadings, sweeps - done), key.fork(done));
    total += machine.units[0]->mean(chains.signal(0));
  }
  return total / readings;
}

}  // namespace

at::Tensor checked::complete(const DBMImpl& model, const at::Tensor& rows,
                             const CompleteOptions& options, RandomKey key) {
  const bool samples = options.method() == Completion::Gibbs;
  const int64_t steps = options.steps().value_or(samples ? kCompletionSweeps : kCompletionPasses);
  TORCH_CHECK(steps >= 1, "complete: expected at least 1 step, got ", steps);
  const at::NoGradGuard no_grad;
  const engine::Machine machine = fold(model);
  int64_t slices = 0;
  return map_rows(rows, [&](const at::Tensor& some) {
    const at::Tensor given = inference_input(some, machine.means[0], Binarize::None);
    const at::Tensor known = ~given.isnan();
    const at::Tensor start = at::where(known, inference_input(model, some), machine.means[0]);
    engine::Sweep sweep(machine, infer(machine, start, model.options.mean_field_steps()),
                        {{.masks = {known}}});
    const at::Tensor guess = samples ? chain_average(machine, sweep, steps, key.fork(slices++))
                                     : sweep.mean_field(steps).states()[0];
    return Tensors{at::where(known, given, guess)};
  })[0];
}

at::Tensor complete(const DBM& model, const at::Tensor& visible, const CompleteOptions& options,
                    const std::optional<at::Generator>& generator) {
  const ValueRange range = visible_units(model->options).range().with_gaps();
  return checked::complete(*model, checked_rows(visible, model->options.sizes().front(), range),
                           options, RandomKey::from(generator));
}

}  // namespace bndbm
