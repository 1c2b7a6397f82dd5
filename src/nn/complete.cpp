#include <bndbm/nn/complete.h>

#include "src/nn/fold.h"
#include "src/nn/input.h"

namespace bndbm {
namespace {

constexpr int64_t kCompletionPasses = 30;
constexpr int64_t kCompletionSweeps = 300;
// A chain's probabilities are read so often, after a fifth of its sweeps.
constexpr int64_t kSweepsBetweenReadings = 4;

at::Tensor chain_average(const DBMImpl& model, const EnergyParameters& folded, Tensors states,
                         const at::Tensor& known, int64_t sweeps, RandomKey key) {
  const auto advance = [&](int64_t done, int64_t count) {
    const auto hook = [&](size_t layer, int64_t step, const at::Tensor& signal) {
      return normalizer(model)(layer, done + step, signal);
    };
    states = stepwise_sweeps(folded, states, count, hook, key.fork(done), {known});
  };
  advance(0, sweeps / 5);
  at::Tensor total = at::zeros_like(states[0]);
  int64_t readings = 0;
  for (int64_t done = sweeps / 5; done < sweeps; done += kSweepsBetweenReadings, ++readings) {
    advance(done, std::min(kSweepsBetweenReadings, sweeps - done));
    total += conditional(folded, states, 0);
  }
  return total / readings;
}

}  // namespace

at::Tensor complete(const DBM& model, const at::Tensor& visible, const CompleteOptions& options,
                    const std::optional<at::Generator>& generator) {
  const bool samples = options.method() == Completion::Gibbs;
  const int64_t steps = options.steps().value_or(samples ? kCompletionSweeps : kCompletionPasses);
  TORCH_CHECK(steps >= 1, "complete: expected at least 1 step, got ", steps);
  const at::NoGradGuard no_grad;
  const EnergyParameters folded = fold(*model);
  const RandomKey key = RandomKey::from(generator);
  int64_t slices = 0;
  const auto fill_gaps = [&](const at::Tensor& rows) {
    const at::Tensor given = inference_input(rows, folded.means[0], Binarize::None);
    const at::Tensor known = ~given.isnan();
    const at::Tensor start = at::where(known, inference_input(*model, rows), folded.means[0]);
    const Tensors values = infer(*model, folded, start, model->options.mean_field_steps());
    const at::Tensor guess =
        samples ? chain_average(*model, folded, values, known, steps, key.fork(slices++))
                : stepwise_sweeps(folded, values, steps, normalizer(*model), {}, {known})[0];
    return Tensors{at::where(known, given, guess)};
  };
  return map_rows(checked_rows(visible, model->options.sizes().front(), Range::UnitOrMissing),
                  fill_gaps)[0];
}

}  // namespace bndbm
