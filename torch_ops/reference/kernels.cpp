// Every op in plain ATen: the definition that tuned kernels are tested against, and the kernel for
// each device and dtype that has no tuned one.
#include "torch_ops/kernels.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/repeat_interleave.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/where.h>

#include "torch_ops/element.h"
#include "torch_ops/groups.h"
#include "torch_ops/guards.h"
#include "torch_ops/transfer.h"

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

// Each group's count of units, and each unit's group, on the device of `layer`.
std::pair<Tensor, Tensor> sizes_and_owners(IntArrayRef groups, const Tensor& layer) {
  const Tensor sizes = at::tensor(groups, at::kLong);
  return {sent_to(sizes, layer.device()), sent_to(at::repeat_interleave(sizes), layer.device())};
}

Tensor draw_groups(const Tensor& signal, IntArrayRef groups, RandomKey key) {
  return ops::group_draw(std::get<0>(ops::group_softmax(signal, groups)), groups, key);
}

// `draw_lowest(signal, key)` gives the states of layer 0. The draws go through the dispatcher, so
// on CUDA this is cuBLAS products and fused draws.
template <typename Draw>
std::tuple<Tensors, Tensors> run_sweeps(Tensors drawn, TensorList weights, TensorList biases,
                                        int64_t sweeps, RandomKey key, const Draw& draw_lowest) {
  const FullPrecision precision;
  Tensors probabilities;
  for (int64_t sweep = 0; sweep < sweeps; ++sweep) {
    for (const size_t parity : {0, 1}) {
      for (size_t layer = parity; layer < drawn.size(); layer += 2) {
        const Tensor signal = signal_of(layer, biases[layer], drawn, weights);
        const RandomKey own{element::sweep_seed(key.seed, sweep, layer), key.first_row};
        drawn[layer] = layer == 0 ? draw_lowest(signal, own) : ops::sigmoid_draw(signal, own);
        if (parity == 1 && sweep + 1 == sweeps) {
          probabilities.push_back(signal.sigmoid());
        }
      }
    }
  }
  return {drawn, probabilities};
}

}  // namespace

Tensor draw(const Tensor& input, int64_t seed, int64_t first_row) {
  return meta::draw(input, seed, first_row).copy_(uniform_like(input, seed, first_row) < input);
}

Tensor sigmoid_draw(const Tensor& signal, int64_t seed, int64_t first_row) {
  return draw(signal.sigmoid(), seed, first_row);
}

Tensor uniform(const Tensor& input, int64_t seed, int64_t first_row) {
  return meta::draw(input, seed, first_row).copy_(uniform_like(input, seed, first_row));
}

Tensor softplus_sum(const Tensor& signal) {
  meta::softplus_sum(signal);
  return at::softplus(signal, /*beta=*/1, /*threshold=*/40).sum(1, false, at::kDouble);
}

Tensor product(const Tensor& states, const Tensor& weight, const OptionalTensor& bias) {
  const FullPrecision precision;
  meta::product(states, weight, bias);
  return bias ? at::addmm(*bias, states, weight) : states.mm(weight);
}

std::tuple<Tensor, Tensor> margins(const Tensor& weight, const Tensor& below, const Tensor& above) {
  const FullPrecision precision;
  meta::margins(weight, below, above);
  return {weight.mv(above), weight.t().mv(below)};
}

std::tuple<Tensor, Tensor> moments(const Tensor& below, const Tensor& above,
                                   const Tensor& row_weights, const Tensor& below_offset,
                                   const Tensor& above_offset) {
  const FullPrecision precision;
  meta::moments(below, above, row_weights, below_offset, above_offset);
  const Tensor weighted = (above - above_offset).mul_(row_weights.unsqueeze(1));
  return {(below - below_offset).t().mm(weighted), weighted.sum(0)};
}

Tensors mean_field(const Tensor& signal, TensorList weights, TensorList biases, TensorList starts,
                   int64_t steps) {
  const FullPrecision precision;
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

std::tuple<Tensors, Tensors> gibbs(TensorList states, TensorList weights, TensorList biases,
                                   int64_t sweeps, bool narrow, int64_t seed, int64_t first_row) {
  meta::gibbs(states, weights, biases, sweeps, narrow, seed, first_row);
  return run_sweeps(states.vec(), weights, biases, sweeps, {seed, first_row}, ops::sigmoid_draw);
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

std::tuple<Tensor, Tensor> group_softmax(const Tensor& signal, IntArrayRef groups) {
  const FullPrecision precision;
  meta::group_softmax(signal, groups);
  const auto [sizes, owners] = sizes_and_owners(groups, signal);
  // The signal of the state in which no unit is on: 0 for a lone unit, else minus infinity.
  const Tensor off = sizes.eq(1).to(signal.dtype()).log().expand({signal.size(0), -1});
  const Tensor top = off.scatter_reduce(1, owners.expand_as(signal), signal.detach(), "amax");
  const Tensor terms = (signal - top.index_select(1, owners)).exp();
  const Tensor totals = (off - top).exp().index_add(1, owners, terms);
  return {terms / totals.index_select(1, owners), (top + totals.log()).sum(1, false, at::kDouble)};
}

Tensor group_draw(const Tensor& input, IntArrayRef groups, int64_t seed, int64_t first_row) {
  const Tensor states = meta::group_draw(input, groups, seed, first_row);
  const auto [sizes, owners] = sizes_and_owners(groups, input);
  const Tensor ends = sizes.cumsum(0);
  // sums[:, i] adds up the units before i.
  const Tensor sums = at::constant_pad_nd(input.nan_to_num().cumsum(1, at::kDouble), {1, 0});
  const Tensor before = sums.index_select(1, ends - sizes);
  const Tensor totals = (sums.index_select(1, ends) - before).masked_fill_(sizes.eq(1), 1);
  const Tensor uniforms = uniform_like(input, seed, first_row).index_select(1, ends - sizes);
  const Tensor marks = (before + uniforms * totals).index_select(1, owners);
  return states.copy_((sums.slice(1, 0, -1) <= marks) & (marks < sums.slice(1, 1)));
}

std::tuple<Tensors, Tensors> group_gibbs(TensorList states, TensorList weights, TensorList biases,
                                         IntArrayRef groups, const OptionalTensor& held,
                                         int64_t sweeps, bool narrow, int64_t seed,
                                         int64_t first_row) {
  meta::group_gibbs(states, weights, biases, groups, held, sweeps, narrow, seed, first_row);
  const auto draw_lowest = [&](const Tensor& signal, RandomKey key) {
    const Tensor drawn = draw_groups(signal, groups, key);
    return held ? at::where(*held, states[0], drawn) : drawn;
  };
  return run_sweeps(states.vec(), weights, biases, sweeps, {seed, first_row}, draw_lowest);
}

std::tuple<Tensors, Tensor> anneal(TensorList states, TensorList weights, TensorList biases,
                                   TensorList bases, IntArrayRef groups, const Tensor& betas,
                                   int64_t first_sweep, int64_t seed, int64_t first_row) {
  const FullPrecision precision;
  const Tensor log_weights = std::get<1>(meta::anneal(states, weights, biases, bases, groups, betas,
                                                      first_sweep, seed, first_row))
                                 .zero_();
  Tensors drawn = states.vec();
  for (int64_t sweep = 0; sweep + 1 < betas.size(0); ++sweep) {
    for (const size_t parity : {0, 1}) {
      for (size_t layer = parity; layer < drawn.size(); layer += 2) {
        const bool has_groups = layer == 0 && !groups.empty();
        const auto log_normalizer = [&](const Tensor& signal) {
          return has_groups ? std::get<1>(ops::group_softmax(signal, groups))
                            : ops::softplus_sum(signal);
        };
        const Tensor full = signal_of(layer, biases[layer], drawn, weights);
        const Tensor signal = bases[layer].lerp(full, betas[sweep + 1]);
        log_weights.add_(parity == 0 ? log_normalizer(signal) -
                                           log_normalizer(bases[layer].lerp(full, betas[sweep]))
                                     : drawn[layer].mv(biases[layer] - bases[layer]) *
                                           (betas[sweep + 1] - betas[sweep]));
        const RandomKey key{element::sweep_seed(seed, first_sweep + sweep, layer), first_row};
        drawn[layer] =
            has_groups ? draw_groups(signal, groups, key) : ops::sigmoid_draw(signal, key);
      }
    }
  }
  return {drawn, log_weights};
}

void note_strays_(const Tensor& note, const Tensor& rows, IntArrayRef groups, double least,
                  double most, bool gaps, int64_t first_row) {
  meta::note_strays_(note, rows, groups, least, most, gaps, first_row);
  const Tensor values = rows.is_floating_point() ? rows : rows.to(at::kFloat);
  const Tensor is_nan = values.isnan();
  Tensor strays =
      gaps ? (values < least) | (values > most) : (values < least) | (values > most) | is_nan;
  if (!groups.empty()) {
    const auto [sizes, owners] = sizes_and_owners(groups, rows);
    const auto totals = [&, &owners = owners](const Tensor& terms) {
      return terms.new_zeros({rows.size(0), std::ssize(groups)}, at::kFloat)
          .index_add_(1, owners, terms.to(at::kFloat));
    };
    const Tensor fits = ((totals(values) - 1).abs() < element::kRoundingOfAGroup) |
                        totals(is_nan).eq(sizes) | sizes.eq(1);
    strays |= ~fits.index_select(1, owners);
  }
  if (rows.numel() > 0) {
    const int64_t first = first_row * rows.size(1);
    const Tensor cells = at::arange(first, first + rows.numel(), note.options());
    note.clamp_max_(at::where(strays.flatten(), cells, note).min());
  }
}

}  // namespace bndbm::ops::reference
