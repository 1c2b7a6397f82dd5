// As kernels.cpp, for the ops of learning.h that follow a normalized layer's statistics and scale.
// They have so little arithmetic that a plain loop beats a run of ATen's ops.
#include <torch/library.h>

#include "torch_ops/cpu/inputs.h"
#include "torch_ops/cpu/threads.h"
#include "torch_ops/cpu/workspace.h"

namespace bndbm::ops::cpu {
namespace {

// What `add_row(row, sums)` adds to `width` sums over all rows, in an order that is fixed.
template <typename AddRow>
std::vector<float> sum_over_rows(int64_t rows, int64_t width, const AddRow& add_row) {
  constexpr int64_t kBandRows = 64;
  Workspace workspace;
  const int64_t bands = divide_up(rows, kBandRows);
  const Output partial{workspace.take<float>(bands * padded<float>(width)), bands,
                       padded<float>(width)};
  parallel(bands, kBandRows * width / 4, [&](int64_t begin, int64_t end) {
    std::fill(partial.row(begin), partial.row(end), 0.0F);
    for (int64_t row = begin * kBandRows; row < std::min(end * kBandRows, rows); ++row) {
      add_row(row, partial.row(row / kBandRows));
    }
  });
  std::vector<float> sums(width);
  for (int64_t band = 0; band < bands; ++band) {
    std::ranges::transform(sums, std::span(partial.row(band), width), sums.begin(), std::plus());
  }
  return sums;
}

std::tuple<Tensor, Tensor> spread(const Tensor& values, const Tensor& centre, int64_t all_rows) {
  if (!all_tuned({values})) {
    return reference::spread(values, centre, all_rows);
  }
  auto [deviations, squares] = meta::spread(values, centre, all_rows);
  Inputs inputs;
  const Input matrix = inputs.matrix(values);
  const float* centres = inputs.vector(centre);
  const int64_t units = matrix.columns;
  const float share = 1 / static_cast<float>(all_rows);
  const auto both = sum_over_rows(matrix.rows, 2 * units, [=](int64_t row, float* sums) {
    for (int64_t unit = 0; unit < units; ++unit) {
      const float deviation = matrix.row(row)[unit] - centres[unit];
      sums[unit] += share * deviation;
      sums[units + unit] += share * deviation * deviation;
    }
  });
  std::copy_n(both.begin(), units, deviations.data_ptr<float>());
  std::copy_n(both.begin() + units, units, squares.data_ptr<float>());
  return {deviations, squares};
}

void track_(const Tensor& mean, const Tensor& variance, const Tensor& deviation,
            const Tensor& square, double momentum) {
  if (!can_ascend_in_place(mean, variance)) {
    reference::track_(mean, variance, deviation, square, momentum);
    return;
  }
  meta::track_(mean, variance, deviation, square, momentum);
  Inputs inputs;
  const float* deviations = inputs.vector(deviation);
  const float* squares = inputs.vector(square);
  auto* means = mean.data_ptr<float>();
  auto* variances = variance.data_ptr<float>();
  for (int64_t unit = 0; unit < mean.numel(); ++unit) {
    element::track(means[unit], variances[unit], deviations[unit], squares[unit],
                   static_cast<float>(momentum));
  }
}

Tensor scale_ascent(TensorList weights, TensorList pairs, const OptionalTensor& gain_below,
                    const OptionalTensor& gain_above, const Tensor& units, const Tensor& bias,
                    const Tensor& mean, const Tensor& variance, double epsilon) {
  if (!all_tuned(weights)) {
    return reference::scale_ascent(weights, pairs, gain_below, gain_above, units, bias, mean,
                                   variance, epsilon);
  }
  Tensor ascent = meta::scale_ascent(weights, pairs, gain_below, gain_above, units, bias, mean,
                                     variance, epsilon);
  Inputs inputs;
  const std::vector<Input> weight = inputs.matrices(weights);
  const std::vector<Input> pair = inputs.matrices(pairs);
  const float* below = gain_below ? inputs.vector(*gain_below) : nullptr;
  const int64_t size = weight[0].columns;
  std::vector<float> totals = sum_over_rows(weight[0].rows, size, [&](int64_t row, float* sums) {
    const float gain = below == nullptr ? 1 : below[row];
    for (int64_t unit = 0; unit < size; ++unit) {
      sums[unit] += gain * weight[0].row(row)[unit] * pair[0].row(row)[unit];
    }
  });
  if (weights.size() == 2) {
    const int64_t outputs = weight[1].columns;
    const float* above = inputs.vector(gain_above ? *gain_above : units.new_ones({outputs}));
    parallel(size, outputs, [&](int64_t begin, int64_t end) {
      for (int64_t unit = begin; unit < end; ++unit) {
        float total = 0;
#pragma omp simd reduction(+ : total)
        for (int64_t output = 0; output < outputs; ++output) {
          total += above[output] * weight[1].row(unit)[output] * pair[1].row(unit)[output];
        }
        totals[unit] += total;
      }
    });
  }
  const float* contrasts = inputs.vector(units);
  const float* biases = inputs.vector(bias);
  const float* means = inputs.vector(mean);
  const float* variances = inputs.vector(variance);
  auto* ascents = ascent.data_ptr<float>();
  for (int64_t unit = 0; unit < size; ++unit) {
    ascents[unit] = (totals[unit] + contrasts[unit] * (biases[unit] - means[unit])) /
                    std::sqrt(variances[unit] + static_cast<float>(epsilon));
  }
  return ascent;
}

void pull_(const Tensor& ascent, const Tensor& parameter, double share, double pull,
           double target) {
  if (!can_ascend_in_place(ascent, {})) {
    reference::pull_(ascent, parameter, share, pull, target);
    return;
  }
  meta::pull_(ascent, parameter, share, pull, target);
  auto* ascents = ascent.data_ptr<float>();
  std::transform(ascents, ascents + ascent.numel(), Inputs().vector(parameter), ascents,
                 [=](float slope, float value) {
                   return static_cast<float>(share * slope - pull * (value - target));
                 });
}

}  // namespace

TORCH_LIBRARY_IMPL(bndbm, CPU, library) {
  library.impl("_spread", spread);
  library.impl("_track_", track_);
  library.impl("_scale_ascent", scale_ascent);
  library.impl("_pull_", pull_);
}

}  // namespace bndbm::ops::cpu
