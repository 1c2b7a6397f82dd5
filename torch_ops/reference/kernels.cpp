// Every op in plain ATen: the definition that tuned kernels are tested against, and the kernel for
// each device and dtype that has no tuned one.
#include "torch_ops/kernels.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/softplus.h>
#include <torch/library.h>

#include "torch_ops/element.h"

namespace bndbm::ops::reference {
namespace {

// element::mix on int64 tensors that hold 32-bit values. The key is two numbers or two columns.
template <typename Half>
Tensor mix(const Tensor& counter, const Half& low, const Half& high) {
  constexpr int64_t kMask = 0xffffffff;
  Tensor x = (counter * int64_t{element::kStride} + low).bitwise_and_(kMask);
  x.bitwise_xor_(x.bitwise_right_shift(16)).mul_(int64_t{element::kFirstMultiplier});
  x.bitwise_and_(kMask);
  x.bitwise_xor_(x.bitwise_right_shift(15)).bitwise_xor_(high);
  x.mul_(int64_t{element::kSecondMultiplier}).bitwise_and_(kMask);
  return x.bitwise_xor_(x.bitwise_right_shift(15));
}

Tensor uniform_like(const Tensor& input, int64_t seed, int64_t first_row) {
  const auto options = input.options().dtype(at::kLong);
  const element::Key key = element::split(seed);
  const Tensor rows = at::arange(first_row, first_row + input.size(0), options).unsqueeze(1);
  const Tensor bits = mix(at::arange(input.size(1), options), mix<int64_t>(rows, key.low, key.high),
                          mix<int64_t>(rows, key.high, ~key.low));
  return (bits.bitwise_right_shift(element::kDroppedBits).to(at::kFloat) + 0.5) *
         element::kUniformStep;
}

// Adds to `fixed` what the layers on either side of `layer` send it.
Tensor signal_of(size_t layer, const Tensor& fixed, const Tensors& states, TensorList weights) {
  if (layer == 0) {
    return weights.empty() ? fixed.clone() : at::addmm(fixed, states[1], weights[0].t());
  }
  Tensor signal = at::addmm(fixed, states[layer - 1], weights[layer - 1]);
  return layer < weights.size() ? signal.addmm_(states[layer + 1], weights[layer].t()) : signal;
}

}  // namespace

Tensor draw(const Tensor& input, int64_t seed, int64_t first_row) {
  return meta::draw(input, seed, first_row).copy_(uniform_like(input, seed, first_row) < input);
}

Tensor sigmoid_draw(const Tensor& signal, int64_t seed, int64_t first_row) {
  return draw(signal.sigmoid(), seed, first_row);
}

Tensor softplus_sum(const Tensor& signal) {
  meta::softplus_sum(signal);
  return at::softplus(signal, /*beta=*/1, /*threshold=*/40).sum(1, false, at::kDouble);
}

Tensor product(const Tensor& states, const Tensor& weight, const OptionalTensor& bias) {
  meta::product(states, weight, bias);
  return bias ? at::addmm(*bias, states, weight) : states.mm(weight);
}

std::tuple<Tensor, Tensor> margins(const Tensor& weight, const Tensor& below, const Tensor& above) {
  meta::margins(weight, below, above);
  return {weight.mv(above), weight.t().mv(below)};
}

std::tuple<Tensor, Tensor> moments(const Tensor& below, const Tensor& above,
                                   const Tensor& row_weights, const Tensor& below_offset,
                                   const Tensor& above_offset) {
  meta::moments(below, above, row_weights, below_offset, above_offset);
  const Tensor weighted = (above - above_offset).mul_(row_weights.unsqueeze(1));
  return {(below - below_offset).t().mm(weighted), weighted.sum(0)};
}

Tensors mean_field(const Tensor& signal, TensorList weights, TensorList biases, TensorList starts,
                   int64_t steps) {
  Tensors values = meta::mean_field(signal, weights, biases, starts, steps);
  for (size_t layer = 1; layer < values.size(); ++layer) {
    values[layer].copy_(starts[layer - 1]);
  }
  for (int64_t step = 0; step < (weights.empty() ? 1 : steps); ++step) {
    for (size_t layer = 0; layer < values.size(); ++layer) {
      const Tensor& fixed = layer == 0 ? signal : biases[layer - 1];
      values[layer] = signal_of(layer, fixed, values, weights).sigmoid_();
    }
  }
  return values;
}

// The draws go through the dispatcher, so on CUDA this is cuBLAS products and fused draws.
std::tuple<Tensors, Tensors> gibbs(TensorList states, TensorList weights, TensorList biases,
                                   int64_t sweeps, bool narrow, int64_t seed, int64_t first_row) {
  meta::gibbs(states, weights, biases, sweeps, narrow, seed, first_row);
  Tensors drawn = states.vec();
  Tensors probabilities;
  for (int64_t sweep = 0; sweep < sweeps; ++sweep) {
    for (const size_t parity : {0, 1}) {
      for (size_t layer = parity; layer < drawn.size(); layer += 2) {
        const Tensor signal = signal_of(layer, biases[layer], drawn, weights);
        drawn[layer] =
            ops::sigmoid_draw(signal, {element::sweep_seed(seed, sweep, layer), first_row});
        if (parity == 1 && sweep + 1 == sweeps) {
          probabilities.push_back(signal.sigmoid());
        }
      }
    }
  }
  return {drawn, probabilities};
}

void ascend_(const Tensor& parameter, const Tensor& gradient, const OptionalTensor& velocity,
             double rate, double momentum, double decay) {
  meta::ascend_(parameter, gradient, velocity, rate, momentum, decay);
  Tensor direction = decay == 0 ? gradient : gradient.sub(parameter, decay);
  if (velocity) {
    direction = velocity->mul_(momentum).add_(direction);
  }
  parameter.add_(direction, rate);
}

TORCH_LIBRARY_IMPL(bndbm, CompositeExplicitAutograd, library) {
  library.impl("draw", draw);
  library.impl("sigmoid_draw", sigmoid_draw);
  library.impl("softplus_sum", softplus_sum);
  library.impl("product", product);
  library.impl("margins", margins);
  library.impl("moments", moments);
  library.impl("mean_field", mean_field);
  library.impl("gibbs", gibbs);
  library.impl("ascend_", ascend_);
}

}  // namespace bndbm::ops::reference
