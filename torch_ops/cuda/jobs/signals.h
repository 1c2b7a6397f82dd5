// What one row's layer sends to its neighbour, worked out by a whole block.
#pragma once

#include "torch_ops/cuda/jobs/job.h"

namespace bndbm::ops::cuda {

/// A matrix that is read four neighbouring columns at a time.
class QuadReader {
 public:
  BNDBM_DEVICE explicit QuadReader(const Matrix& matrix)
      : matrix_(matrix),
        is_aligned_(matrix.column_stride == 1 && matrix.row_stride % 4 == 0 &&
                    matrix.columns % 4 == 0 &&
                    reinterpret_cast<uintptr_t>(matrix.data) % sizeof(Quad) == 0) {}

  /// Calls `work(read)`, where `read(row, quad)` gives zeros past the last column.
  template <typename Work>
  BNDBM_DEVICE void with(const Work& work) const {
    if (is_aligned_) {
      work([&](int row, int quad) {
        return reinterpret_cast<const Quad*>(matrix_.data + row * matrix_.row_stride)[quad];
      });
      return;
    }
    work([&](int row, int quad) {
      Quad result;
      BNDBM_UNROLL
      for (int lane = 0; lane < 4; ++lane) {
        result.values[lane] = 4 * quad + lane < matrix_.columns ? matrix_(row, 4 * quad + lane) : 0;
      }
      return result;
    });
  }

 private:
  const Matrix& matrix_;
  bool is_aligned_;
};

/// A thread asks for so many quads before it needs the first.
constexpr int kQuadsAtOnce = 4;

/// The floats of scratch that the two functions below need between layers of up to `widest` units.
BNDBM_HOST_DEVICE int scratch_size(int threads, int widest) {
  return greater(4 * threads, widest) + 8 * 36;
}

/// Adds up the rows of `weight` that `entry(0)` to `entry(count - 1)` name, each times its value,
/// and calls `finish(column, sum)`.
template <typename Block, typename Entries, typename Finish>
BNDBM_DEVICE void add_rows(Block& block, const Matrix& weight, int count, const Entries& entry,
                           float* scratch, const Finish& finish) {
  const int quads = pieces(weight.columns, 4);
  const int teams = lesser(greater(Block::kThreads / quads, 1), pieces(count, kQuadsAtOnce));
  QuadReader(weight).with([&](const auto& read) {
    block.each(teams * quads, [&](int item) {
      const int team = item / quads;
      Quad total = {};
      for (int start = team; start < count; start += kQuadsAtOnce * teams) {
        Quad rows[kQuadsAtOnce];
        float values[kQuadsAtOnce];
        BNDBM_UNROLL
        for (int step = 0; step < kQuadsAtOnce; ++step) {
          const bool is_there = start + step * teams < count;
          const Entry own = is_there ? entry(start + step * teams) : Entry{};
          rows[step] = is_there ? read(own.index, item - team * quads) : Quad{};
          values[step] = own.value;
        }
        BNDBM_UNROLL
        for (int index = 0; index < 4 * kQuadsAtOnce; ++index) {
          total.values[index % 4] += values[index / 4] * rows[index / 4].values[index % 4];
        }
      }
      reinterpret_cast<Quad*>(scratch)[item] = total;
    });
  });
  block.each(weight.columns, [&](int column) {
    float total = 0;
    for (int team = 0; team < teams; ++team) {
      total += scratch[4 * team * quads + column];
    }
    finish(column, total);
  });
}

/// Calls `finish(row, its product with values)`. The values are padded with zeros to whole quads.
template <typename Block, typename Finish>
BNDBM_DEVICE void dot_rows(Block& block, const Matrix& weight, const float* values, float* scratch,
                           const Finish& finish) {
  const int quads = pieces(weight.columns, 4);
  int shift = 0;
  while (shift < 3 && (2 << shift) <= quads && (weight.rows << shift) <= 2 * Block::kThreads) {
    ++shift;
  }
  const int lanes = 1 << shift;
  // With this pitch the lanes of a warp write to different banks.
  const int pitch = pieces(weight.rows, 32) * 32 + 4;
  QuadReader(weight).with([&](const auto& read) {
    block.each(weight.rows << shift, [&](int item) {
      const int row = item >> shift;
      const int lane = item & (lanes - 1);
      float total = 0;
      for (int start = lane; start < quads; start += kQuadsAtOnce * lanes) {
        Quad weights[kQuadsAtOnce];
        Quad states[kQuadsAtOnce];
        BNDBM_UNROLL
        for (int step = 0; step < kQuadsAtOnce; ++step) {
          const int quad = start + step * lanes;
          weights[step] = quad < quads ? read(row, quad) : Quad{};
          states[step] = quad < quads ? reinterpret_cast<const Quad*>(values)[quad] : Quad{};
        }
        BNDBM_UNROLL
        for (int index = 0; index < 4 * kQuadsAtOnce; ++index) {
          total += weights[index / 4].values[index % 4] * states[index / 4].values[index % 4];
        }
      }
      scratch[lane * pitch + row] = total;
    });
  });
  block.each(weight.rows, [&](int row) {
    float total = 0;
    for (int lane = 0; lane < lanes; ++lane) {
      total += scratch[lane * pitch + row];
    }
    finish(row, total);
  });
}

}  // namespace bndbm::ops::cuda
