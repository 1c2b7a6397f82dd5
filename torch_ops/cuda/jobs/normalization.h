// The fold, and the other work that normalized layers bring to a step.
#pragma once

#include "torch_ops/cuda/jobs/strip.h"

namespace bndbm::ops::cuda {

/// `ops::fold`: the strips of every layer's biases, and then the chunks of the scaled weights.
struct Fold {
  struct Layer {
    [[nodiscard]] BNDBM_DEVICE float gain(int unit) const {
      return scale == nullptr ? 1 : scale[unit] / sqrtf(variance[unit] + epsilon);
    }

    int units;
    Matrix weight;  ///< From the layer below.
    const float* bias;
    const float* offset;
    const float* scale;
    const float* shift;
    const float* mean;
    const float* variance;
    float epsilon;
    float* folded_weight;
    float* folded_bias;
    float* gains;
  };

  static constexpr int kThreads = kChunk;
  [[nodiscard]] BNDBM_HOST_DEVICE int64_t blocks_in(int part) const {
    const Layer& layer = layers[part % count];
    return part < count                     ? pieces(layer.units, kStrip)
           : layer.folded_weight == nullptr ? 0
                                            : pieces(layer.weight.size(), kChunk);
  }
  [[nodiscard]] int64_t blocks() const {
    return blocks_in_all(2 * count, [&](int part) { return blocks_in(part); });
  }
  static size_t shared_bytes() { return strip_bytes(kThreads); }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    const Place place = place_of(block.index, [&](int part) { return blocks_in(part); });
    const int index = place.part % count;
    const Layer& layer = layers[index];
    if (place.part >= count) {
      each_in_chunk(block, place.block, layer.weight.size(), [&](int64_t item) {
        const auto row = static_cast<int>(item / layer.units);
        const auto column = static_cast<int>(item % layer.units);
        layer.folded_weight[item] =
            layer.weight(row, column) * layer.gain(column) * layers[index - 1].gain(row);
      });
      return;
    }
    Strip<Block> strip(block, place.block, layer.units);
    for (int side = index - 1; side <= index + 1 && layer.offset != nullptr; side += 2) {
      if (side >= 0 && side < count) {
        const Layer& other = layers[side];
        const Matrix weight = side < index ? layer.weight : other.weight.transposed();
        strip.add(other.units, weight.is_row_major(), [&](int unit, int from) {
          return weight(from, unit) * other.offset[from] * other.gain(from);
        });
      }
    }
    strip.each([&](int unit, float sent) {
      const float bias = layer.bias[unit] - value_or(layer.mean, unit, 0) - sent;
      layer.folded_bias[unit] = value_or(layer.shift, unit, 0) + layer.gain(unit) * bias;
      if (layer.gains != nullptr) {
        layer.gains[unit] = layer.gain(unit);
      }
    });
  }

  int count;
  Layer layers[kMostLayers];
};

/// `ops::scale_ascent`.
struct ScaleAscent {
  /// Both matrices have a column for each of the layer's units.
  struct Side {
    Matrix weight;
    Matrix pairs;
    const float* gain;
  };

  static constexpr int kThreads = 512;
  [[nodiscard]] int64_t blocks() const { return pieces(sides[0].weight.columns, kStrip); }
  static size_t shared_bytes() { return strip_bytes(kThreads); }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    Strip<Block> strip(block, block.index, sides[0].weight.columns);
    for (int index = 0; index < count; ++index) {
      const Side& side = sides[index];
      strip.add(side.weight.rows, side.weight.is_row_major(), [&](int unit, int from) {
        return side.weight(from, unit) * side.pairs(from, unit) * value_or(side.gain, from, 1);
      });
    }
    strip.each([&](int unit, float total) {
      ascent[unit] =
          (total + units[unit] * (bias[unit] - mean[unit])) / sqrtf(variance[unit] + epsilon);
    });
  }

  int count;
  Side sides[2];
  const float* units;
  const float* bias;
  const float* mean;
  const float* variance;
  float epsilon;
  float* ascent;
};

/// `ops::keep_input_`.
struct KeepInput {
  static constexpr int kThreads = 512;
  [[nodiscard]] int64_t blocks() const { return pieces(columns, kStrip); }
  static size_t shared_bytes() { return strip_bytes(kThreads) + 2 * room<float>(kReducingLanes); }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    const auto variance = [&](int row) {
      return greater((means[row] - least) * (most - means[row]), element::kLeastInputVariance);
    };
    const float total = sum(block, rows, variance);
    const float largest =
        reduce(block, rows, variance, [](float one, float other) { return greater(one, other); });
    Strip<Block> strip(block, block.index, columns);
    strip.add(rows, /*side_by_side=*/true, [&](int column, int row) {
      const float value = weight[int64_t{row} * columns + column];
      return value * value * variance(row);
    });
    block.each(rows * strip.size, [&](int item) {
      const int row = item / strip.size;
      const int column = strip.first + item % strip.size;
      const float mean_square = greater(strip.total(column) / total, element::kLeastMeanSquare);
      const float growth = greater(floor / sqrtf(mean_square) - 1, 0.0F);
      float& value = weight[int64_t{row} * columns + column];
      value += value * (variance(row) / largest * growth);
    });
  }

  float* weight;
  int rows;
  int columns;
  const float* means;
  float least;
  float most;
  float floor;
};

/// `ops::track_`.
struct Track {
  static constexpr int kThreads = kChunk;
  [[nodiscard]] int64_t blocks() const { return pieces(size, kChunk); }
  static size_t shared_bytes() { return 0; }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    each_in_chunk(block, block.index, size, [&](int64_t unit) {
      element::track(mean[unit], variance[unit], deviation[unit], square[unit], momentum);
    });
  }

  int64_t size;
  float* mean;
  float* variance;
  const float* deviation;
  const float* square;
  float momentum;
};

}  // namespace bndbm::ops::cuda
