// Mean-field passes. Rows are independent, so a thread takes a block of them through every pass
// while the block stays in its cache.
#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/mean_field.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/dense-inl.h"
#include "torch_ops/cpu/two_way-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kBlockRows = 10 * kTileRows;

void settle_block(const MeanFieldCall& call, const std::vector<TwoWay<float>>& weights, int64_t top,
                  int64_t rows) {
  const size_t layers = call.values.size();
  Workspace workspace;
  std::vector<Output> values;
  for (size_t layer = 0; layer < layers; ++layer) {
    const int64_t stride = padded<float>(call.values[layer].columns);
    values.push_back({workspace.take<float>(rows * stride), rows, stride});
    for (int64_t row = 0; layer > 0 && row < rows; ++row) {
      std::copy_n(call.starts[layer - 1], call.values[layer].columns, values[layer].row(row));
    }
  }

  for (int64_t step = 0; step < (layers == 1 ? 1 : call.steps); ++step) {
    for (size_t layer = 0; layer < layers; ++layer) {
      Term terms[2];
      size_t count = 0;
      const auto add_term = [&](size_t source, const float* right, int64_t stride) {
        terms[count++] = {values[source].data,        values[source].columns, 1, right, stride,
                          call.values[source].columns};
      };
      if (layer > 0) {
        add_term(layer - 1, weights[layer - 1].up, weights[layer - 1].up_stride);
      }
      if (layer + 1 < layers) {
        add_term(layer + 1, weights[layer].down, weights[layer].down_stride);
      }
      const Output target = values[layer];
      const int64_t units = call.values[layer].columns;
      multiply({terms, count}, 0, rows, units,
               [target](int64_t row, int64_t unit, Floats input)
                   HWY_ATTR { hn::Store(input, kFloats, target.row(row) + unit); });
      for (int64_t row = 0; row < rows; ++row) {
        const float* fixed = layer == 0 ? call.signal.row(top + row) : call.biases[layer - 1];
        float* value = target.row(row);
        for (int64_t unit = 0; unit < units; unit += kLanes) {
          const Floats signal =
              hn::Add(hn::Load(kFloats, value + unit), load(fixed + unit, units - unit));
          hn::Store(sigmoid(signal), kFloats, value + unit);
        }
      }
    }
  }

  for (size_t layer = 0; layer < layers; ++layer) {
    const Output result = call.values[layer];
    for (int64_t row = 0; row < rows; ++row) {
      std::copy_n(values[layer].row(row), result.columns, result.row(top + row));
    }
  }
}

void mean_field(const MeanFieldCall& call) {
  const auto keep = [](Floats value, float* to) HWY_ATTR { hn::Store(value, kFloats, to); };
  parallel_with_copies<float>(call.weights, keep, call.signal.rows,
                              [&](const auto& weights, int64_t begin, int64_t end) HWY_ATTR {
                                for (int64_t top = begin; top < end; top += kBlockRows) {
                                  settle_block(call, weights, top, std::min(kBlockRows, end - top));
                                }
                              });
}

}  // namespace
}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bndbm::ops::cpu {

HWY_EXPORT(mean_field);

void run_mean_field(const MeanFieldCall& call) { HWY_DYNAMIC_DISPATCH(mean_field)(call); }

}  // namespace bndbm::ops::cpu
#endif
