// Hands float32 CPU tensors to the vector kernels, and everything else to the reference ones.
#include <torch/library.h>

#include <numeric>

#include "torch_ops/cpu/inputs.h"

namespace bndbm::ops::cpu {
namespace {

template <bool kIsSignal>
Tensor draw(const Tensor& input, int64_t seed, int64_t first_row) {
  if (!all_tuned({input})) {
    return (kIsSignal ? reference::sigmoid_draw : reference::draw)(input, seed, first_row);
  }
  Tensor states = meta::draw(input, seed, first_row);
  run_draw({Inputs().matrix(input), kIsSignal, seed, first_row, output(states)});
  return states;
}

Tensor uniform(const Tensor& like, int64_t seed, int64_t first_row) {
  if (!all_tuned({like})) {
    return reference::uniform(like, seed, first_row);
  }
  Tensor numbers = meta::draw(like, seed, first_row);
  run_uniform(seed, first_row, output(numbers));
  return numbers;
}

Tensor softplus_sum(const Tensor& signal) {
  if (!all_tuned({signal})) {
    return reference::softplus_sum(signal);
  }
  Tensor sums = meta::softplus_sum(signal);
  run_softplus_sum(Inputs().matrix(signal), sums.data_ptr<double>());
  return sums;
}

template <void (*kRun)(const ProductCall&)>
Tensor product(const Tensor& states, const Tensor& weight, const OptionalTensor& bias) {
  if (!all_tuned({states, weight})) {
    return reference::product(states, weight, bias);
  }
  Tensor result = meta::product(states, weight, bias);
  const bool has_rows_of_bias = bias && bias->dim() == 2;
  Inputs inputs;
  const bool transposed = !states.is_contiguous() && states.stride(0) == 1;
  kRun({inputs.matrix(transposed ? states.t() : states), transposed, inputs.matrix(weight),
        output(result), bias && !has_rows_of_bias ? inputs.vector(*bias) : nullptr});
  return has_rows_of_bias ? result.add_(*bias) : result;
}

std::tuple<Tensor, Tensor> margins(const Tensor& weight, const Tensor& below, const Tensor& above) {
  if (!all_tuned({weight})) {
    return reference::margins(weight, below, above);
  }
  auto [to_below, to_above] = meta::margins(weight, below, above);
  Inputs inputs;
  run_margins({inputs.matrix(weight), inputs.vector(below), inputs.vector(above),
               to_below.zero_().data_ptr<float>(), to_above.zero_().data_ptr<float>()});
  return {to_below, to_above};
}

// `below` stays as it is, since it is often binary: its offset is a rank-one correction.
std::tuple<Tensor, Tensor> moments(const Tensor& below, const Tensor& above,
                                   const Tensor& row_weights, const Tensor& below_offset,
                                   const Tensor& above_offset) {
  if (!all_tuned({below, above})) {
    return reference::moments(below, above, row_weights, below_offset, above_offset);
  }
  auto [pairs, sums] = meta::moments(below, above, row_weights, below_offset, above_offset);
  Inputs inputs;
  const Input values = inputs.matrix(above);
  const float* weights = inputs.vector(row_weights);
  const auto total = static_cast<float>(std::accumulate(weights, weights + values.rows, 0.0));
  run_margins(
      {values, weights, nullptr, nullptr, sums.copy_(above_offset).mul_(-total).data_ptr<float>()});
  run_product({inputs.matrix(below), /*transposed=*/true, values, output(pairs),
               inputs.vector(sums.neg()), inputs.vector(below_offset), inputs.vector(above_offset),
               weights});
  return {pairs, sums};
}

Tensors mean_field(const Tensor& signal, TensorList weights, TensorList biases, TensorList starts,
                   int64_t steps) {
  if (!all_tuned({signal}) || !all_tuned(weights)) {
    return reference::mean_field(signal, weights, biases, starts, steps);
  }
  Tensors values = meta::mean_field(signal, weights, biases, starts, steps);
  Inputs inputs;
  run_mean_field({inputs.matrix(signal), inputs.matrices(weights), inputs.vectors(biases),
                  inputs.vectors(starts), steps, c10::fmap(values, output)});
  return values;
}

std::tuple<Tensors, Tensors> gibbs(TensorList states, TensorList weights, TensorList biases,
                                   int64_t sweeps, bool narrow, int64_t seed, int64_t first_row) {
  if (all_tuned(states)) {
    auto [drawn, probabilities] =
        meta::gibbs(states, weights, biases, sweeps, narrow, seed, first_row);
    Inputs inputs;
    if (run_gibbs({inputs.matrices(states), inputs.matrices(weights), inputs.vectors(biases),
                   sweeps, narrow, seed, first_row, c10::fmap(drawn, output),
                   c10::fmap(probabilities, output)})) {
      return {drawn, probabilities};
    }
  }
  return reference::gibbs(states, weights, biases, sweeps, narrow, seed, first_row);
}

void ascend_(const Tensor& parameter, const Tensor& gradient, const OptionalTensor& velocity,
             double rate, double momentum, double decay) {
  if (!can_ascend_in_place(parameter, velocity)) {
    reference::ascend_(parameter, gradient, velocity, rate, momentum, decay);
    return;
  }
  meta::ascend_(parameter, gradient, velocity, rate, momentum, decay);
  run_ascend(parameter.data_ptr<float>(), Inputs().vector(gradient),
             velocity ? velocity->data_ptr<float>() : nullptr, parameter.numel(),
             {static_cast<float>(rate), static_cast<float>(momentum), static_cast<float>(decay)});
}

std::tuple<Tensor, Tensor> group_softmax(const Tensor& signal, IntArrayRef groups) {
  if (!all_tuned({signal})) {
    return reference::group_softmax(signal, groups);
  }
  auto [means, sums] = meta::group_softmax(signal, groups);
  run_group_softmax(Inputs().matrix(signal), groups, output(means), sums.data_ptr<double>());
  return {means, sums};
}

Tensor group_draw(const Tensor& input, IntArrayRef groups, int64_t seed, int64_t first_row) {
  if (!all_tuned({input})) {
    return reference::group_draw(input, groups, seed, first_row);
  }
  Tensor states = meta::group_draw(input, groups, seed, first_row);
  run_group_draw({Inputs().matrix(input), false, seed, first_row, output(states)}, groups);
  return states;
}

std::tuple<Tensors, Tensors> group_gibbs(TensorList states, TensorList weights, TensorList biases,
                                         IntArrayRef groups, const OptionalTensor& held,
                                         int64_t sweeps, bool narrow, int64_t seed,
                                         int64_t first_row) {
  if (all_tuned(states)) {
    auto [drawn, probabilities] =
        meta::group_gibbs(states, weights, biases, groups, held, sweeps, narrow, seed, first_row);
    Inputs inputs;
    const Tensor flags = held ? held->contiguous() : Tensor();
    if (run_gibbs({inputs.matrices(states), inputs.matrices(weights), inputs.vectors(biases),
                   sweeps, narrow, seed, first_row, c10::fmap(drawn, output),
                   c10::fmap(probabilities, output), groups,
                   held ? flags.const_data_ptr<bool>() : nullptr})) {
      return {drawn, probabilities};
    }
  }
  return reference::group_gibbs(states, weights, biases, groups, held, sweeps, narrow, seed,
                                first_row);
}

Tensors filter_and_pool(const Tensor& maps, const Tensor& weight, const Tensor& bias, int64_t side,
                        std::optional<double> floor, TensorList downs, TensorList acrosses) {
  if (!all_tuned({maps, weight})) {
    return reference::filter_and_pool(maps, weight, bias, side, floor, downs, acrosses);
  }
  Tensors pooled = meta::filter_and_pool(maps, weight, bias, side, floor, downs, acrosses);
  Inputs inputs;
  std::vector<PoolingCall> poolings;
  poolings.reserve(pooled.size());
  for (size_t index = 0; index < pooled.size(); ++index) {
    poolings.push_back({inputs.matrix(downs[index]), inputs.matrix(acrosses[index]),
                        output(pooled[index].flatten(1))});
  }
  run_filter_and_pool({inputs.matrix(maps.flatten(1)), maps.size(1), maps.size(2), maps.size(3),
                       inputs.matrix(weight), inputs.vector(bias), side, floor, poolings});
  return pooled;
}

}  // namespace

TORCH_LIBRARY_IMPL(bndbm, CPU, library) {
  library.impl("_filter_and_pool", filter_and_pool);
  library.impl("draw", draw<false>);
  library.impl("sigmoid_draw", draw<true>);
  library.impl("_uniform", uniform);
  library.impl("softplus_sum", softplus_sum);
  library.impl("product", product<run_product>);
  library.impl("margins", margins);
  library.impl("moments", moments);
  library.impl("mean_field", mean_field);
  library.impl("gibbs", gibbs);
  library.impl("ascend_", ascend_);
  library.impl("group_softmax", group_softmax);
  library.impl("group_draw", group_draw);
  library.impl("sparse_product", product<run_sparse_product>);
  library.impl("group_gibbs", group_gibbs);
}

}  // namespace bndbm::ops::cpu
