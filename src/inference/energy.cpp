#include <ATen/ATen.h>
#include <bndbm/inference/energy.h>

namespace bndbm {
namespace {

void check_layers(const EnergyParameters& model, const Tensors& states, size_t layer = 0) {
  TORCH_CHECK(states.size() == model.biases.size(), "expected states for ", model.biases.size(),
              " layers, the visible one first, got ", states.size());
  TORCH_CHECK(layer < states.size(), "expected a layer below ", states.size(), ", got ", layer);
}

}  // namespace

EnergyParameters EnergyParameters::to(at::ScalarType dtype) const {
  const auto convert = [dtype](const at::Tensor& tensor) { return tensor.to(dtype); };
  return {c10::fmap(weights, convert), c10::fmap(biases, convert), c10::fmap(means, convert)};
}

at::Tensor energy(const EnergyParameters& model, const Tensors& states) {
  check_layers(model, states);
  at::Tensor total = states[0].mv(model.biases[0]);
  for (size_t layer = 1; layer < states.size(); ++layer) {
    const at::Tensor upward =
        ops::product(states[layer - 1], model.weights[layer - 1], model.biases[layer]);
    total += (upward * states[layer]).sum(1);
  }
  return -total;
}

at::Tensor log_joint(const EnergyParameters& model, const Tensors& states, double log_z) {
  return -energy(model, states) - log_z;
}

at::Tensor unnormalized_marginal(const EnergyParameters& model, const Tensors& states,
                                 size_t layer) {
  const at::Tensor signal = log_odds(model, states, layer);
  Tensors others = states;
  others[layer] = at::zeros_like(signal);
  return ops::softplus_sum(signal).to(signal.dtype()) - energy(model, others);
}

at::Tensor log_odds(const EnergyParameters& model, const Tensors& states, size_t layer) {
  check_layers(model, states, layer);
  if (layer == 0) {
    return ops::product(states[1], model.weights[0].t(), model.biases[0]);
  }
  at::Tensor signal =
      ops::product(states[layer - 1], model.weights[layer - 1], model.biases[layer]);
  if (layer + 1 < states.size()) {
    signal += ops::product(states[layer + 1], model.weights[layer].t());
  }
  return signal;
}

at::Tensor conditional(const EnergyParameters& model, const Tensors& states, size_t layer) {
  return log_odds(model, states, layer).sigmoid_();
}

Tensors mean_field(const EnergyParameters& model, const at::Tensor& visible, int64_t steps) {
  Tensors values =
      ops::mean_field(ops::product(visible, model.weights[0], model.biases[1]),
                      at::TensorList(model.weights).slice(1), at::TensorList(model.biases).slice(2),
                      at::TensorList(model.means).slice(2), steps);
  values.insert(values.begin(), visible);
  return values;
}

at::Tensor unnormalized_bound(const EnergyParameters& model, const Tensors& values) {
  at::Tensor bound = -energy(model, values);
  for (const at::Tensor& on : at::TensorList(values).slice(1)) {
    const at::Tensor off = 1 - on;
    bound -= (on.xlogy(on) + off.xlogy(off)).sum(1);
  }
  return bound;
}

Tensors initial_states(const EnergyParameters& model, int64_t count, RandomKey key) {
  Tensors states;
  for (const at::Tensor& mean : model.means) {
    states.push_back(ops::draw(mean.expand({count, -1}), key.fork(std::ssize(states))));
  }
  return states;
}

Tensors gibbs(const EnergyParameters& model, const Tensors& states, int64_t sweeps,
              const std::optional<at::Generator>& generator) {
  return std::get<0>(ops::gibbs(states, model.weights, model.biases, sweeps, /*narrow=*/false,
                                RandomKey::from(generator)));
}

}  // namespace bndbm
