#include <ATen/ATen.h>
#include <bndbm/inference/energy.h>

#include "src/engine/sweep.h"

namespace bndbm {
namespace {

engine::Machine machine_for(const EnergyParameters& model, const Tensors& states,
                            size_t layer = 0) {
  TORCH_CHECK(states.size() == model.biases.size(), "expected states for ", model.biases.size(),
              " layers, the visible one first, got ", states.size());
  TORCH_CHECK(layer < states.size(), "expected a layer below ", states.size(), ", got ", layer);
  return engine::Machine(model);
}

}  // namespace

EnergyParameters EnergyParameters::to(at::ScalarType dtype) const {
  const engine::Machine machine = engine::Machine(*this).to(dtype);
  return {machine.weights(), machine.biases, machine.means};
}

at::Tensor energy(const EnergyParameters& model, const Tensors& states) {
  return machine_for(model, states).energy(states);
}

at::Tensor log_joint(const EnergyParameters& model, const Tensors& states, double log_z) {
  return -energy(model, states) - log_z;
}

at::Tensor unnormalized_marginal(const EnergyParameters& model, const Tensors& states,
                                 size_t layer) {
  const at::Tensor signal = log_odds(model, states, layer);
  Tensors others = states;
  others[layer] = at::zeros_like(signal);
  return engine::bernoulli()->log_normalizer(signal).to(signal.dtype()) - energy(model, others);
}

at::Tensor log_odds(const EnergyParameters& model, const Tensors& states, size_t layer) {
  return machine_for(model, states, layer).signal(states, layer);
}

at::Tensor conditional(const EnergyParameters& model, const Tensors& states, size_t layer) {
  return machine_for(model, states, layer).conditional(states, layer);
}

Tensors mean_field(const EnergyParameters& model, const at::Tensor& visible, int64_t steps) {
  return engine::infer(engine::Machine(model), visible, steps);
}

at::Tensor unnormalized_bound(const EnergyParameters& model, const Tensors& values) {
  return machine_for(model, values).bound(values);
}

Tensors initial_states(const EnergyParameters& model, int64_t count, RandomKey key) {
  return engine::Machine(model).initial_states(count, key);
}

Tensors gibbs(const EnergyParameters& model, const Tensors& states, int64_t sweeps,
              const std::optional<at::Generator>& generator) {
  const engine::Machine machine(model);
  return engine::Sweep(machine, states).gibbs(sweeps, RandomKey::from(generator)).states();
}

}  // namespace bndbm
