#include "torch_ops/kernels.h"

#include "torch_ops/meta/arguments.h"

namespace bndbm::ops::meta {

Tensor draw(const Tensor& input, int64_t /*seed*/, int64_t /*first_row*/) {
  const Arguments call("draw", input);
  call.matrix("input", input);
  return call.result(input.sym_sizes());
}

Tensor softplus_sum(const Tensor& signal) {
  const Size rows = Arguments("softplus_sum", signal).matrix("signal", signal).first;
  return at::empty_symint({rows}, signal.options().dtype(at::kDouble));
}

Tensor product(const Tensor& states, const Tensor& weight, const OptionalTensor& bias) {
  const Arguments call("product", states);
  const Size rows = call.matrix("states", states).first;
  const auto [inputs, outputs] = call.matrix("weight", weight);
  call.expect("states", states, {rows, inputs});
  if (bias && bias->dim() == 2) {
    call.expect("bias", *bias, {rows, outputs});
  } else if (bias) {
    call.expect("bias", *bias, {outputs});
  }
  return call.result({rows, outputs});
}

std::tuple<Tensor, Tensor> margins(const Tensor& weight, const Tensor& below, const Tensor& above) {
  const Arguments call("margins", weight);
  const auto [inputs, outputs] = call.matrix("weight", weight);
  call.expect("below", below, {inputs});
  call.expect("above", above, {outputs});
  return {call.result({inputs}), call.result({outputs})};
}

std::tuple<Tensor, Tensor> moments(const Tensor& below, const Tensor& above,
                                   const Tensor& row_weights, const Tensor& below_offset,
                                   const Tensor& above_offset) {
  const Arguments call("moments", below);
  const auto [rows, inputs] = call.matrix("below", below);
  const Size outputs = call.matrix("above", above).second;
  call.expect("above", above, {rows, outputs});
  call.expect("row_weights", row_weights, {rows});
  call.expect("below_offset", below_offset, {inputs});
  call.expect("above_offset", above_offset, {outputs});
  return {call.result({inputs, outputs}), call.result({outputs})};
}

Tensors mean_field(const Tensor& signal, TensorList weights, TensorList biases, TensorList starts,
                   int64_t steps) {
  const Arguments call("mean_field", signal);
  TORCH_CHECK(steps >= 1, "bndbm::mean_field: expected at least 1 step, got ", steps);
  TORCH_CHECK(biases.size() == weights.size() && starts.size() == weights.size(),
              "bndbm::mean_field: expected as many biases and starts as weights, got ",
              biases.size(), ", ", starts.size(), " and ", weights.size());
  const Size rows = call.matrix("signal", signal).first;
  Tensors values{call.result(signal.sym_sizes())};
  for (size_t layer = 0; layer < weights.size(); ++layer) {
    const Size units = call.matrix("weights", weights[layer]).second;
    call.expect("weights", weights[layer], {values.back().sym_size(1), units});
    call.expect("biases", biases[layer], {units});
    call.expect("starts", starts[layer], {units});
    values.push_back(call.result({rows, units}));
  }
  return values;
}

std::tuple<Tensors, Tensors> gibbs(TensorList states, TensorList weights, TensorList biases,
                                   int64_t sweeps, bool /*narrow*/, int64_t /*seed*/,
                                   int64_t /*first_row*/) {
  TORCH_CHECK(sweeps >= 1, "bndbm::gibbs: expected at least 1 sweep, got ", sweeps);
  TORCH_CHECK(
      !weights.empty() && states.size() == weights.size() + 1 && biases.size() == states.size(),
      "bndbm::gibbs: expected states and biases for 2 or more layers and weights between them, "
      "got ",
      states.size(), ", ", biases.size(), " and ", weights.size());
  const Arguments call("gibbs", states[0]);
  const Size chains = call.matrix("states", states[0]).first;
  Tensors drawn;
  Tensors probabilities;
  for (size_t layer = 0; layer < states.size(); ++layer) {
    const Size units = biases[layer].sym_numel();
    call.expect("biases", biases[layer], {units});
    call.expect("states", states[layer], {chains, units});
    if (layer > 0) {
      call.expect("weights", weights[layer - 1], {biases[layer - 1].sym_numel(), units});
    }
    drawn.push_back(call.result({chains, units}));
    if (layer % 2 == 1) {
      probabilities.push_back(call.result({chains, units}));
    }
  }
  return {drawn, probabilities};
}

void ascend_(const Tensor& parameter, const Tensor& gradient, const OptionalTensor& velocity,
             double /*rate*/, double /*momentum*/, double /*decay*/) {
  const Arguments call("ascend_", parameter);
  call.expect("gradient", gradient, parameter.sym_sizes());
  if (velocity) {
    call.expect("velocity", *velocity, parameter.sym_sizes());
  }
}

std::tuple<Tensor, Tensor> group_softmax(const Tensor& signal, IntArrayRef groups) {
  const Arguments call("group_softmax", signal);
  call.expect_groups(groups, signal);
  return {call.result(signal.sym_sizes()), softplus_sum(signal)};
}

Tensor group_draw(const Tensor& input, IntArrayRef groups, int64_t /*seed*/,
                  int64_t /*first_row*/) {
  const Arguments call("group_draw", input);
  call.expect_groups(groups, input);
  return call.result(input.sym_sizes());
}

std::tuple<Tensors, Tensors> group_gibbs(TensorList states, TensorList weights, TensorList biases,
                                         IntArrayRef groups, const OptionalTensor& held,
                                         int64_t sweeps, bool narrow, int64_t seed,
                                         int64_t first_row) {
  auto results = gibbs(states, weights, biases, sweeps, narrow, seed, first_row);
  Arguments("group_gibbs", states[0]).expect_groups(groups, states[0]);
  TORCH_CHECK(!held || (held->sym_sizes() == states[0].sym_sizes() &&
                        held->scalar_type() == at::kBool && held->device() == states[0].device()),
              "bndbm::group_gibbs: expected held as booleans of shape ", states[0].sym_sizes(),
              " on ", states[0].device());
  return results;
}

std::tuple<Tensors, Tensor> anneal(TensorList states, TensorList weights, TensorList biases,
                                   TensorList bases, IntArrayRef groups, const Tensor& betas,
                                   int64_t /*first_sweep*/, int64_t seed, int64_t first_row) {
  const Tensors drawn = std::get<0>(gibbs(states, weights, biases, 1, false, seed, first_row));
  const Arguments call("anneal", states[0]);
  call.expect_like("bases", bases, biases);
  call.expect("betas", betas, {betas.sym_numel()});
  TORCH_CHECK(betas.sym_numel() >= 2, "bndbm::anneal: expected 2 or more betas");
  if (!groups.empty()) {
    call.expect_groups(groups, states[0]);
  }
  return {drawn, softplus_sum(states[0])};
}

Tensors filter_and_pool(const Tensor& maps, const Tensor& weight, const Tensor& bias, int64_t side,
                        std::optional<double> /*floor*/, TensorList downs, TensorList acrosses) {
  const Arguments call("filter_and_pool", maps);
  TORCH_CHECK(maps.dim() == 4 && side >= 1 && maps.sym_size(1) >= side && maps.sym_size(2) >= side,
              "bndbm::filter_and_pool: expected maps [images, height, width, channels] that hold "
              "a patch of ",
              side, ", got ", maps.sym_sizes());
  const Size filters = bias.sym_numel();
  call.expect("bias", bias, {filters});
  call.expect("weight", weight, {maps.sym_size(3) * side * side, filters});
  call.expect_count("matrices across", acrosses.size(), downs.size());
  Tensors pooled;
  for (size_t index = 0; index < downs.size(); ++index) {
    const Size height = call.matrix("downs", downs[index]).first;
    const Size width = call.matrix("acrosses", acrosses[index]).first;
    call.expect("downs", downs[index], {height, maps.sym_size(1) - side + 1});
    call.expect("acrosses", acrosses[index], {width, maps.sym_size(2) - side + 1});
    pooled.push_back(call.result({maps.sym_size(0), height, width, filters}));
  }
  return pooled;
}

}  // namespace bndbm::ops::meta
