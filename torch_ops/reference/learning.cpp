// The ops of learning.h over the other ops, so on a CPU these are the tuned kernels too.
#include "torch_ops/learning.h"

#include <ATen/TensorOperators.h>
#include <ATen/core/functional.h>
#include <ATen/ops/cat.h>

#include "torch_ops/element.h"
#include "torch_ops/groups.h"
#include "torch_ops/guards.h"
#include "torch_ops/kernels.h"

namespace bndbm::ops {
namespace {

Tensor weighted_rows(const Tensor& matrix, const Tensor& row_weights) {
  return std::get<1>(ops::margins(matrix, row_weights, matrix.new_zeros({matrix.size(1)})));
}

Tensor shares_of(const Tensor& matrix, double all_rows) {
  return matrix.new_full({matrix.size(0)}, 1 / all_rows);
}

// As at::cat, but on all threads, each of which copies the rows that it made.
Tensor stacked(const Tensor& upper, const Tensor& lower) {
  Tensor both = upper.new_empty({upper.size(0) + lower.size(0), upper.size(1)});
  both.slice(0, 0, upper.size(0)).copy_(upper);
  both.slice(0, upper.size(0)).copy_(lower);
  return both;
}

}  // namespace

// Data rows count positive and chain rows negative, so one product gives both expectations.
Contrast contrast_by(const Moments& moments_at, TensorList data, TensorList chains,
                     TensorList offsets, int64_t all_rows, int64_t all_chains) {
  const Tensor row_weights = at::cat({shares_of(data[0], static_cast<double>(all_rows)),
                                      shares_of(chains[0], -static_cast<double>(all_chains))});
  const auto offset = [&](size_t layer) {
    return offsets.empty() ? data[layer].new_zeros({data[layer].size(1)}) : offsets[layer];
  };
  Tensor below = stacked(data[0], chains[0]);
  Contrast result{{weighted_rows(below, row_weights)}, {}};
  for (size_t layer = 1; layer < data.size(); ++layer) {
    const Tensor above = stacked(data[layer], chains[layer]);
    auto [pairs, units] =
        moments_at(layer - 1, below, above, row_weights, offset(layer - 1), offset(layer));
    result.pairs.push_back(pairs);
    result.units.push_back(units);
    below = above;
  }
  return result;
}

namespace reference {

std::tuple<Tensors, Tensors, Tensors> fold(TensorList weights, TensorList biases,
                                           TensorList offsets, IntArrayRef normalized,
                                           TensorList norms, Reals epsilons) {
  auto results = meta::fold(weights, biases, offsets, normalized, norms, epsilons);
  auto& [scaled, new_biases, gains] = results;
  Tensors gain(biases.size());
  for (size_t layer = 0; layer < biases.size(); ++layer) {
    new_biases[layer].copy_(biases[layer]);
  }
  for (size_t index = 0; index < normalized.size(); ++index) {
    const TensorList norm = norms.slice(4 * index, 4);
    const int64_t layer = normalized[index];
    gain[layer] = gains[index] = norm[0] / (norm[3] + epsilons[index]).sqrt();
    new_biases[layer] = norm[1].addcmul(gain[layer], biases[layer] - norm[2]);
  }
  for (int64_t layer = 0, next = 0; layer < std::ssize(weights); ++layer) {
    Tensor weight = gain[layer + 1].defined() ? weights[layer] * gain[layer + 1] : weights[layer];
    weight = gain[layer].defined() ? weight * gain[layer].unsqueeze(1) : weight;
    if (is_scaled(normalized, layer)) {
      scaled[next++] = weight.contiguous();
    }
    if (!offsets.empty()) {
      const auto [to_below, to_above] = ops::margins(weight, offsets[layer], offsets[layer + 1]);
      new_biases[layer] -= to_below;
      new_biases[layer + 1] -= to_above;
    }
  }
  return results;
}

Tensors narrow_mean_field(const Tensor& signal, TensorList weights, TensorList biases,
                          TensorList starts, int64_t steps, bool /*guarded*/) {
  return ops::mean_field(signal, weights, biases, starts, steps);
}

Tensors unfolded_mean_field(const Tensor& visible, TensorList weights, TensorList biases,
                            TensorList offsets, IntArrayRef normalized, TensorList norms,
                            Reals epsilons, TensorList starts, int64_t steps) {
  meta::unfolded_mean_field(visible, weights, biases, offsets, normalized, norms, epsilons, starts,
                            steps);
  const auto [scaled, folded, gains] = fold(weights, biases, offsets, normalized, norms, epsilons);
  const Tensors all = with_scaled(weights, normalized, scaled);
  return ops::mean_field(ops::product(visible, all[0], folded[1]), TensorList(all).slice(1),
                         TensorList(folded).slice(2), starts.slice(2), steps);
}

std::tuple<Tensors, Tensors, Tensor> gibbs_beside(const Tensor& visible, TensorList states,
                                                  TensorList weights, TensorList biases,
                                                  IntArrayRef groups, int64_t sweeps, int64_t seed,
                                                  int64_t first_row) {
  const RandomKey key{seed, first_row};
  auto [drawn, probabilities] =
      groups.empty() ? ops::gibbs(states, weights, biases, sweeps, true, key)
                     : ops::group_gibbs(states, weights, biases, groups, {}, sweeps, true, key);
  return {std::move(drawn), std::move(probabilities),
          (groups.empty() ? ops::product : ops::sparse_product)(visible, weights[0], biases[1])};
}

// `states` stay as they are, since they are often binary.
Tensor centered_product(const Tensor& states, const Tensor& weight, const Tensor& bias,
                        const OptionalTensor& offset, const OptionalTensor& gain) {
  meta::centered_product(states, weight, bias, offset, gain);
  const Tensor scaled = gain ? weight * gain->unsqueeze(1) : weight;
  return ops::product(states, scaled, offset ? bias - weighted_rows(scaled, *offset) : bias);
}

Tensors column_means(TensorList matrices, int64_t all_rows) {
  meta::column_means(matrices, all_rows);
  return c10::fmap(matrices, [&](const Tensor& matrix) {
    return weighted_rows(matrix, shares_of(matrix, static_cast<double>(all_rows)));
  });
}

std::tuple<Tensor, Tensor> spread(const Tensor& values, const Tensor& centre, int64_t all_rows) {
  meta::spread(values, centre, all_rows);
  const Tensor shares = shares_of(values, static_cast<double>(all_rows));
  const Tensor deviations = values - centre;
  const Tensor mean = weighted_rows(deviations, shares);
  return {mean, weighted_rows(deviations.mul_(deviations), shares)};
}

std::tuple<Tensors, Tensors> contrast(TensorList data, TensorList chains, TensorList offsets,
                                      int64_t all_rows, int64_t all_chains, bool narrow) {
  meta::contrast(data, chains, offsets, all_rows, all_chains, narrow);
  const auto dense = [](size_t /*layer*/, const auto&... rest) { return ops::moments(rest...); };
  auto [units, pairs] = contrast_by(dense, data, chains, offsets, all_rows, all_chains);
  return {std::move(units), std::move(pairs)};
}

// The contrast of h (t - E[t]) / sqrt(Var(t) + ε). The signal t is linear in the neighbours'
// states, so this needs no more than the contrasts of units and pairs.
Tensor scale_ascent(TensorList weights, TensorList pairs, const OptionalTensor& gain_below,
                    const OptionalTensor& gain_above, const Tensor& units, const Tensor& bias,
                    const Tensor& mean, const Tensor& variance, double epsilon) {
  meta::scale_ascent(weights, pairs, gain_below, gain_above, units, bias, mean, variance, epsilon);
  const Tensor below = gain_below ? *gain_below : units.new_ones({weights[0].size(0)});
  Tensor total = weighted_rows(weights[0] * pairs[0], below).addcmul_(units, bias - mean);
  if (weights.size() == 2) {
    const Tensor above = gain_above ? *gain_above : units.new_ones({weights[1].size(1)});
    total += std::get<0>(ops::margins(weights[1] * pairs[1], units, above));
  }
  return total / (variance + epsilon).sqrt();
}

void pull_(const Tensor& ascent, const Tensor& parameter, double share, double pull,
           double target) {
  meta::pull_(ascent, parameter, share, pull, target);
  ascent.mul_(share).sub_(parameter - target, pull);
}

void ascend_all_(TensorList parameters, TensorList gradients, Reals rates, Reals decays) {
  meta::ascend_all_(parameters, gradients, rates, decays);
  for (size_t index = 0; index < parameters.size(); ++index) {
    ops::ascend_(parameters[index], gradients[index], {}, rates[index], 0, decays[index]);
  }
}

void track_(const Tensor& mean, const Tensor& variance, const Tensor& deviation,
            const Tensor& square, double momentum) {
  meta::track_(mean, variance, deviation, square, momentum);
  const Tensor move = deviation * momentum;
  mean.add_(move);
  variance.lerp_(square, momentum).addcmul_(move, move, -1);
}

Tensor orthogonalize(const Tensor& matrix) {
  meta::orthogonalize(matrix);
  Tensor result = matrix.contiguous();
  const Tensor norm = weighted_rows(result.square(), shares_of(result, 1)).sum().sqrt();
  result = result / norm.clamp_min(element::kLeastNorm);
  for (int step = 0; step < element::kNewtonSchulzSteps; ++step) {
    const Tensor gram = ops::product(result.t(), result);
    const Tensor factor =
        ops::product(gram, gram).mul_(element::kQuinticFactor).add_(gram * element::kCubicFactor);
    factor.diagonal().add_(element::kLinearFactor);
    result = ops::product(result, factor);
  }
  return result;
}

void keep_input_(const Tensor& weight, const Tensor& means, double least, double most,
                 double floor) {
  meta::keep_input_(weight, means, least, most, floor);
  const FullPrecision precision;
  const Tensor variance =
      ((means - least) * (most - means)).clamp_min_(element::kLeastInputVariance);
  const Tensor mean_square = weighted_rows(weight.square(), variance / variance.sum());
  const Tensor growth =
      mean_square.clamp_min(element::kLeastMeanSquare).rsqrt().mul_(floor).sub_(1).clamp_min_(0);
  weight.addcmul_(weight, (variance / variance.max()).outer(growth));
}

}  // namespace reference
}  // namespace bndbm::ops
