#include "tests/support/oracle.h"

namespace bndbm::testing {

Tensor oracle_energy(const DBM& model, const Tensors& states) {
  Tensor total = torch::zeros({states[0].size(0)}, torch::kDouble);
  Tensor below;
  for (size_t index = 0; index < states.size(); ++index) {
    const Layer& layer = model->layers[index];
    const auto wide = [](const Tensor& tensor) { return tensor.to(torch::kCPU, torch::kDouble); };
    Tensor gamma_bar = torch::ones({1}, torch::kDouble);
    Tensor beta_bar = torch::zeros({1}, torch::kDouble);
    if (layer->norm) {
      gamma_bar = wide(layer->norm->scale) /
                  (wide(layer->norm->running_var) + layer->norm->options.epsilon()).sqrt();
      beta_bar = wide(layer->norm->shift) - gamma_bar * wide(layer->norm->running_mean);
    }
    const Tensor state = model->is_centered() ? states[index] - wide(layer->mean) : states[index];
    total = total - (state * (gamma_bar * wide(layer->bias) + beta_bar)).sum(1);
    if (index > 0) {
      total = total - torch::einsum("ri,ij,rj->r", {below, wide(layer->weight), gamma_bar * state});
    }
    below = gamma_bar * state;
  }
  return total;
}

Enumeration::Enumeration(const DBM& model) {
  const torch::NoGradGuard no_grad;
  const auto& sizes = model->options.sizes();
  const int64_t units = std::reduce(sizes.begin(), sizes.end());
  const Tensor bits =
      torch::arange(1 << units).unsqueeze(1).bitwise_right_shift(torch::arange(units)) % 2;
  states = bits.to(torch::kDouble).split_with_sizes(sizes, 1);
  const Tensor energies = oracle_energy(model, states);
  probability = (-energies).softmax(0);
  log_z = (energies[0] - energies).logsumexp(0).item<double>();
}

Tensor Enumeration::number_of(const Tensors& layers) {
  const Tensor bits = torch::cat(layers, 1).to(torch::kCPU, torch::kLong);
  return bits.bitwise_left_shift(torch::arange(bits.size(1))).sum(1);
}

Tensor Enumeration::log_likelihood(const Tensor& visible) const {
  return probability.view({-1, 1 << visible.size(1)}).sum(0).log().index({number_of({visible})});
}

Tensor Enumeration::sum_over(size_t layer, const Tensor& values) const {
  Tensors others = states;
  others[layer] = torch::zeros_like(others[layer]);
  const Tensor group = number_of(others);
  return torch::zeros_like(values).index_add(0, group, values).index({group});
}

Tensor Enumeration::frequencies(const Tensors& layers) const {
  return number_of(layers).bincount({}, probability.size(0)).to(torch::kDouble) / layers[0].size(0);
}

}  // namespace bndbm::testing
