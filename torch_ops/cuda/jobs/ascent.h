// The updates of parameters.
#pragma once

#include "torch_ops/cuda/jobs/strip.h"

namespace bndbm::ops::cuda {

/// `ops::ascend_` and `ops::ascend_all_`.
struct Ascend {
  struct Part {
    int64_t size;
    float* parameter;
    const float* gradient;
    float* velocity;
    element::Ascent ascent;
  };

  static constexpr int kMostParts = 2 * kMostLayers;
  static constexpr int kThreads = kChunk;
  [[nodiscard]] BNDBM_HOST_DEVICE int64_t blocks_in(int part) const {
    return pieces(parts[part].size, kChunk);
  }
  [[nodiscard]] int64_t blocks() const {
    return blocks_in_all(count, [&](int part) { return blocks_in(part); });
  }
  static size_t shared_bytes() { return 0; }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    const Place place = place_of(block.index, [&](int part) { return blocks_in(part); });
    const Part& own = parts[place.part];
    each_in_chunk(block, place.block, own.size, [&](int64_t item) {
      element::ascend(own.parameter[item], own.gradient[item],
                      own.velocity == nullptr ? nullptr : own.velocity + item, own.ascent);
    });
  }

  int count;
  Part parts[kMostParts];
};

/// `ops::pull_`.
struct Pull {
  static constexpr int kThreads = kChunk;
  [[nodiscard]] int64_t blocks() const { return pieces(size, kChunk); }
  static size_t shared_bytes() { return 0; }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    each_in_chunk(block, block.index, size, [&](int64_t item) {
      ascent[item] = share * ascent[item] - pull * (parameter[item] - target);
    });
  }

  int64_t size;
  float* ascent;
  const float* parameter;
  float share;
  float pull;
  float target;
};

/// A matrix over its Frobenius norm, from the sums of the squares in each of its columns.
struct OverNorm {
  static constexpr int kThreads = kChunk;
  [[nodiscard]] int64_t blocks() const { return pieces(matrix.size(), kChunk); }
  static size_t shared_bytes() { return room<float>(kReducingLanes); }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    const float total = sum(block, matrix.columns, [&](int column) { return squares[column]; });
    const float norm = greater(sqrtf(total), element::kLeastNorm);
    each_in_chunk(block, block.index, matrix.size(), [&](int64_t item) {
      result[item] = matrix(item / matrix.columns, item % matrix.columns) / norm;
    });
  }

  Matrix matrix;
  const float* squares;
  float* result;
};

}  // namespace bndbm::ops::cuda
