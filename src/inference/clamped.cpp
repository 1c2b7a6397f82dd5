#include <bndbm/inference/clamped.h>

#include "src/inference/stepwise.h"

namespace bndbm {
namespace {

Tensors clamped_sweeps(const EnergyParameters& model, const Tensors& states, const Tensors& known,
                       int64_t sweeps, std::optional<RandomKey> key) {
  TORCH_CHECK(states.size() == model.biases.size() && known.size() <= states.size(),
              "expected states for ", model.biases.size(), " layers and no more masks, got ",
              states.size(), " and ", known.size());
  const auto unchanged = [](size_t, int64_t, const at::Tensor& signal) { return signal; };
  return stepwise_sweeps(model, states, sweeps, unchanged, key, known);
}

}  // namespace

Tensors clamped_mean_field(const EnergyParameters& model, const Tensors& values,
                           const Tensors& known, int64_t steps) {
  return clamped_sweeps(model, values, known, steps, std::nullopt);
}

Tensors clamped_gibbs(const EnergyParameters& model, const Tensors& states, const Tensors& known,
                      int64_t sweeps, const std::optional<at::Generator>& generator) {
  return clamped_sweeps(model, states, known, sweeps, RandomKey::from(generator));
}

}  // namespace bndbm
