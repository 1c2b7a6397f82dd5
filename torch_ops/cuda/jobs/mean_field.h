#pragma once

#include "torch_ops/cuda/jobs/signals.h"

namespace bndbm::ops::cuda {

/// `ops::mean_field`. Each block takes one row through all passes. Both directions read the same
/// weights, so that those of a small model stay in its L1 cache.
struct MeanField {
  struct Layer {
    int units;
    int first;      ///< Its place in a block's values: a whole number of quads.
    Matrix fixed;   ///< The signal of the lowest layer, or the bias of another, for each row.
    Matrix weight;  ///< From the layer below.
    const float* start;
    float* values;
  };

  static constexpr int kThreads = 1024;
  [[nodiscard]] int64_t blocks() const { return layers[0].fixed.rows; }
  [[nodiscard]] size_t shared_bytes() const {
    return 2 * room<float>(all_units) + room<float>(scratch_size(kThreads, widest));
  }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    auto* values = block.template take<float>(all_units);
    auto* fixed = block.template take<float>(all_units);
    auto* scratch = block.template take<float>(scratch_size(kThreads, widest));
    for (int index = 0; index < count; ++index) {
      const Layer& layer = layers[index];
      block.each(pieces(layer.units, 4) * 4, [&](int unit) {
        const bool is_there = unit < layer.units;
        values[layer.first + unit] = is_there ? value_or(layer.start, unit, 0) : 0;
        fixed[layer.first + unit] = is_there ? layer.fixed(block.index, unit) : 0;
      });
    }
    for (int64_t step = 0; step < steps; ++step) {
      for (int index = 0; index < count; ++index) {
        update(block, index, values, fixed + layers[index].first, scratch);
      }
    }
    for (int index = 0; index < count; ++index) {
      const Layer& layer = layers[index];
      block.each(layer.units, [&](int unit) {
        layer.values[block.index * layer.units + unit] = values[layer.first + unit];
      });
    }
  }

  template <typename Block>
  BNDBM_DEVICE void update(Block& block, int index, float* values, const float* fixed,
                           float* scratch) const {
    float* own = values + layers[index].first;
    const bool is_top = index + 1 == count;
    if (index > 0) {
      const float* below = values + layers[index - 1].first;
      add_rows(
          block, layers[index].weight, layers[index - 1].units,
          [&](int unit) { return Entry{unit, below[unit]}; }, scratch,
          [&](int unit, float sent) {
            own[unit] = is_top ? element::sigmoid(fixed[unit] + sent) : fixed[unit] + sent;
          });
    }
    if (!is_top) {
      const float* so_far = index > 0 ? own : fixed;
      dot_rows(block, layers[index + 1].weight, values + layers[index + 1].first, scratch,
               [&](int unit, float sent) { own[unit] = element::sigmoid(so_far[unit] + sent); });
    } else if (index == 0) {
      block.each(layers[0].units, [&](int unit) { own[unit] = element::sigmoid(fixed[unit]); });
    }
  }

  int count;
  int all_units;
  int widest;
  int64_t steps;
  Layer layers[kMostLayers];
};

}  // namespace bndbm::ops::cuda
