// Matrix products, and sums over rows.
#pragma once

#include "torch_ops/cuda/jobs/strip.h"
#include "torch_ops/cuda/jobs/tile.h"

namespace bndbm::ops::cuda {

/// `result = scale * ((left - offset) * gain) @ right + bias_scale * bias + diagonal * I`.
struct Product {
  static constexpr int kThreads = Tile::kThreads;
  [[nodiscard]] int64_t blocks() const { return Tile::count(left.rows, right.columns); }
  static size_t shared_bytes() { return Tile::shared_bytes(); }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    const auto centered = [&](int row, int term) {
      return (left(row, term) - value_or(offset, term, 0)) * value_or(gain, term, 1);
    };
    multiply_tile(block, block.index, factor(left.rows, !left.is_row_major(), centered),
                  factor(right.columns, right.is_row_major(),
                         [&](int column, int term) { return right(term, column); }),
                  left.columns, [&](int row, int column, float total) {
                    result[int64_t{row} * right.columns + column] =
                        scale * total +
                        (bias.data == nullptr ? 0 : bias_scale * bias(row, column)) +
                        (row == column ? diagonal : 0);
                  });
  }

  Matrix left;
  Matrix right;
  float* result;
  Matrix bias = {};
  const float* offset = nullptr;
  const float* gain = nullptr;
  float scale = 1;
  float bias_scale = 1;
  float diagonal = 0;
};

/// For each of some matrices, the sums over its rows.
struct ColumnSums {
  struct Part {
    Matrix values;
    float* sums;
    const float* row_weights = nullptr;
    float scale = 1;
    const float* centre = nullptr;
    bool squares = false;
  };

  static constexpr int kThreads = 512;
  [[nodiscard]] BNDBM_HOST_DEVICE int64_t blocks_in(int part) const {
    return pieces(parts[part].values.columns, kStrip);
  }
  [[nodiscard]] int64_t blocks() const {
    return blocks_in_all(count, [&](int part) { return blocks_in(part); });
  }
  static size_t shared_bytes() { return strip_bytes(kThreads); }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    const Place place = place_of(block.index, [&](int part) { return blocks_in(part); });
    const Part& own = parts[place.part];
    Strip<Block> strip(block, place.block, own.values.columns);
    strip.add(own.values.rows, own.values.is_row_major(), [&](int column, int row) {
      const float value = own.values(row, column) - value_or(own.centre, column, 0);
      return (own.squares ? value * value : value) * value_or(own.row_weights, row, 1);
    });
    strip.each([&](int column, float total) { own.sums[column] = own.scale * total; });
  }

  int count;
  Part parts[kMostLayers];
};

/// `ops::contrast`: the tiles of every connection's pairs, and then the strips of every layer.
struct Contrast {
  struct Layer {
    Matrix data;
    Matrix chains;
    const float* offset;
    float* units;
    float* pairs;  ///< With the layer below.
  };

  static constexpr int kThreads = Tile::kThreads;
  [[nodiscard]] BNDBM_HOST_DEVICE int64_t blocks_in(int part) const {
    return part + 1 < count ? Tile::count(layers[part].data.columns, layers[part + 1].data.columns)
                            : pieces(layers[part + 1 - count].data.columns, kStrip);
  }
  [[nodiscard]] int64_t blocks() const {
    return blocks_in_all(2 * count - 1, [&](int part) { return blocks_in(part); });
  }
  static size_t shared_bytes() { return Tile::shared_bytes(); }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    const Place place = place_of(block.index, [&](int part) { return blocks_in(part); });
    const int rows = layers[0].data.rows;
    const int depth = rows + layers[0].chains.rows;
    const auto state = [&](const Layer& layer, int unit, int row) {
      return row < rows ? layer.data(row, unit) : layer.chains(row - rows, unit);
    };
    const auto weight = [&](int row) { return row < rows ? data_weight : chain_weight; };
    if (place.part + 1 >= count) {
      const Layer& layer = layers[place.part + 1 - count];
      const float* offset = place.part + 1 == count ? nullptr : layer.offset;
      Strip<Block> strip(block, place.block, layer.data.columns);
      strip.add(depth, /*side_by_side=*/true, [&](int unit, int row) {
        return (state(layer, unit, row) - value_or(offset, unit, 0)) * weight(row);
      });
      strip.each([&](int unit, float total) { layer.units[unit] = total; });
      return;
    }
    const Layer& below = layers[place.part];
    const Layer& above = layers[place.part + 1];
    const auto lower = [&](int unit, int row) {
      return state(below, unit, row) - value_or(below.offset, unit, 0);
    };
    const auto upper = [&](int unit, int row) {
      return (state(above, unit, row) - value_or(above.offset, unit, 0)) * weight(row);
    };
    multiply_tile(block, place.block, factor(below.data.columns, true, lower),
                  factor(above.data.columns, true, upper), depth,
                  [&](int row, int column, float total) {
                    above.pairs[int64_t{row} * above.data.columns + column] = total;
                  });
  }

  int count;
  float data_weight;
  float chain_weight;
  Layer layers[kMostLayers];
};

}  // namespace bndbm::ops::cuda
