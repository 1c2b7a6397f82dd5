// Mean-field passes in float32, included once for each instruction set. Rows are independent, so a
// thread takes a block of them through every pass while the block stays in its cache.
#if defined(BNDBM_MEAN_FIELD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BNDBM_MEAN_FIELD_INL_H
#undef BNDBM_MEAN_FIELD_INL_H
#else
#define BNDBM_MEAN_FIELD_INL_H
#endif

#include "torch_ops/cpu/dense-inl.h"
#include "torch_ops/cpu/weight_copies-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {

constexpr int64_t kBlockRows = 60;

/// `for_each_panel` on all threads, for panels that are `depth` rows long.
template <typename Work>
void for_each_panel_in_parallel(int64_t columns, int64_t depth, const Work& work) {
  const int64_t panels = divide_up(divide_up(columns, kLanes), kTileVectors);
  parallel(panels, depth * kTileVectors * kLanes, [&](int64_t begin, int64_t end) HWY_ATTR {
    int64_t panel = 0;
    for_each_panel(columns, [&](int64_t left, int64_t width) HWY_ATTR {
      if (panel >= begin && panel < end) {
        work(left, width);
      }
      ++panel;
    });
  });
}

/// A matrix and its transpose, each as one panel after another, so that a tile reads in order.
struct Panels {
  float* up;
  float* down;
};

inline Panels copy_as_panels(Input weight, Workspace& workspace) {
  const Panels copy{workspace.take<float>(weight.rows * padded<float>(weight.columns)),
                    workspace.take<float>(weight.columns * padded<float>(weight.rows))};
  for_each_panel_in_parallel(
      weight.columns, weight.rows, [&](int64_t left, int64_t width) HWY_ATTR {
        float* to = copy.up + left * weight.rows;
        for (int64_t row = 0; row < weight.rows; ++row) {
          for (int64_t column = left; column < left + width; column += kLanes, to += kLanes) {
            hn::Store(load(weight, weight.row(row) + column, weight.columns - column), kFloats, to);
          }
        }
      });
  for_each_panel_in_parallel(weight.rows, weight.columns, [&](int64_t top, int64_t width) HWY_ATTR {
    transpose({weight.row(top), std::min(width, weight.rows - top), weight.columns},
              {copy.down + top * weight.columns, weight.columns, width});
  });
  return copy;
}

/// Sets the first `rows` of a layer's values to what its neighbours send.
inline void gather(const MeanFieldCall& call, const std::vector<Panels>& weights,
                   const std::vector<Output>& values, size_t layer, int64_t rows) {
  for_each_panel(call.values[layer].columns, [&](int64_t left, int64_t width) HWY_ATTR {
    Term terms[2];
    size_t count = 0;
    const auto add_term = [&](size_t source, const float* panels) {
      const int64_t depth = call.values[source].columns;
      terms[count++] = {
          values[source].data, values[source].columns, 1, panels + left * depth, width, depth};
    };
    if (layer > 0) {
      add_term(layer - 1, weights[layer - 1].up);
    }
    if (layer + 1 < values.size()) {
      add_term(layer + 1, weights[layer].down);
    }
    multiply({terms, count}, 0, rows, width,
             [target = values[layer], left](int64_t row, int64_t offset, Floats input)
                 HWY_ATTR { hn::Store(input, kFloats, target.row(row) + left + offset); });
  });
}

/// Takes the rows with these `numbers` through all passes.
inline void mean_field_block(const MeanFieldCall& call, const std::vector<Panels>& weights,
                             std::span<const int64_t> numbers) {
  const auto rows = std::ssize(numbers);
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
      // The layer above starts the same in every row, so the first row's sums serve for all.
      const bool alike = step == 0 && layer == 0;
      gather(call, weights, values, layer, alike ? 1 : rows);
      const int64_t units = call.values[layer].columns;
      // Backwards, so that those shared sums are the last to be overwritten.
      for (int64_t row = rows - 1; row >= 0; --row) {
        const float* fixed = layer == 0 ? call.signal.row(numbers[row]) : call.biases[layer - 1];
        const float* sent = values[layer].row(alike ? 0 : row);
        float* value = values[layer].row(row);
        for (int64_t unit = 0; unit < units; unit += kLanes) {
          const Floats signal =
              hn::Add(hn::Load(kFloats, sent + unit), load(fixed + unit, units - unit));
          hn::Store(sigmoid(signal), kFloats, value + unit);
        }
      }
    }
  }

  for (size_t layer = 0; layer < layers; ++layer) {
    const Output result = call.values[layer];
    for (int64_t row = 0; row < rows; ++row) {
      std::copy_n(values[layer].row(row), result.columns, result.row(numbers[row]));
    }
  }
}

}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
