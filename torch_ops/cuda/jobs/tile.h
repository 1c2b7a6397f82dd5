// One block's square of a matrix product. It is quicker than cuBLAS only where a launch is most of
// the cost, but it takes its factors from any expression and always works in float32.
#pragma once

#include "torch_ops/cuda/jobs/job.h"

namespace bndbm::ops::cuda {

struct Tile {
  static constexpr int kThreads = 256;
  static constexpr int kSide = 32;
  /// The terms of each sum that lie in shared memory at one time.
  static constexpr int kDepth = 128;
  /// With these four floats of padding, a panel can be written either way round without conflicts.
  static constexpr int kPitch = kSide + 4;
  /// A team of 64 threads covers the tile with squares of 4 x 4, and takes every fourth term.
  static constexpr int kTeams = 4;

  BNDBM_HOST_DEVICE static int64_t count(int rows, int columns) {
    return int64_t{pieces(rows, kSide)} * pieces(columns, kSide);
  }

  static size_t shared_bytes() { return 2 * room<float>(kDepth * kPitch); }
};

/// One factor: `value(line, term)`, where a line is a row of the left or a column of the right.
template <typename Value>
struct Factor {
  int lines;
  bool lines_side_by_side;
  Value value;
};

template <typename Value>
BNDBM_DEVICE Factor<Value> factor(int lines, bool lines_side_by_side, Value value) {
  return {lines, lines_side_by_side, value};
}

// One thread's part of a panel, between memory and shared memory.
class PanelShare {
 public:
  template <typename Value>
  BNDBM_DEVICE PanelShare(const Factor<Value>& from, int first_line, int first_term, int terms,
                          int thread)
      : line_(from.lines_side_by_side ? thread % Tile::kSide : thread / kStride),
        term_(from.lines_side_by_side ? thread / Tile::kSide : thread % kStride) {
    BNDBM_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      const int term = term_ + step * kStride;
      values_[step] = first_line + line_ < from.lines && term < terms
                          ? from.value(first_line + line_, first_term + term)
                          : 0;
    }
  }

  BNDBM_DEVICE void store(float* panel) const {
    BNDBM_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      panel[(term_ + step * kStride) * Tile::kPitch + line_] = values_[step];
    }
  }

 private:
  static constexpr int kStride = Tile::kThreads / Tile::kSide;
  static constexpr int kSteps = Tile::kDepth / kStride;

  int line_;
  int term_;
  float values_[kSteps];
};

// One thread's sums.
struct Square {
  BNDBM_DEVICE static int row(int thread) { return thread % 64 / 8 * 4; }
  BNDBM_DEVICE static int column(int thread) { return thread % 8 * 4; }

  BNDBM_DEVICE void add(const float* lefts, const float* rights, int terms, int thread) {
    for (int term = thread / 64; term < terms; term += Tile::kTeams) {
      const Quad left = *reinterpret_cast<const Quad*>(lefts + term * Tile::kPitch + row(thread));
      const Quad right =
          *reinterpret_cast<const Quad*>(rights + term * Tile::kPitch + column(thread));
      BNDBM_UNROLL
      for (int index = 0; index < 16; ++index) {
        sums[index / 4].values[index % 4] += left.values[index / 4] * right.values[index % 4];
      }
    }
  }

  Quad sums[4] = {};
};

/// Calls `store(row, column, sum)` for the tile with this `number`, with sums of `depth` terms.
template <typename Block, typename Left, typename Right, typename Store>
BNDBM_DEVICE void multiply_tile(Block& block, int64_t number, const Factor<Left>& left,
                                const Factor<Right>& right, int depth, const Store& store) {
  static_assert(Block::kThreads == Tile::kThreads);
  const int across = pieces(right.lines, Tile::kSide);
  const int first_row = static_cast<int>(number) / across * Tile::kSide;
  const int first_column = static_cast<int>(number) % across * Tile::kSide;
  auto* lefts = block.template take<float>(Tile::kDepth * Tile::kPitch);
  auto* rights = block.template take<float>(Tile::kDepth * Tile::kPitch);
  typename Block::template Own<Square> squares;
  for (int first = 0; first < depth; first += Tile::kDepth) {
    const int terms = lesser(depth - first, int{Tile::kDepth});
    block.each(Tile::kThreads, [&](int thread) {
      const PanelShare of_left(left, first_row, first, terms, thread);
      const PanelShare of_right(right, first_column, first, terms, thread);
      of_left.store(lefts);
      of_right.store(rights);
    });
    block.each(Tile::kThreads,
               [&](int thread) { squares[thread].add(lefts, rights, terms, thread); });
  }
  float* teams = lefts;
  block.each(Tile::kThreads, [&](int thread) {
    BNDBM_UNROLL
    for (int step = 0; step < 4; ++step) {
      const int line = thread / 64 * Tile::kSide + Square::row(thread) + step;
      *reinterpret_cast<Quad*>(teams + line * Tile::kPitch + Square::column(thread)) =
          squares[thread].sums[step];
    }
  });
  block.each(lesser(left.lines - first_row, int{Tile::kSide}) * Tile::kSide, [&](int item) {
    const int row = item / Tile::kSide;
    const int column = item % Tile::kSide;
    float total = 0;
    BNDBM_UNROLL
    for (int team = 0; team < Tile::kTeams; ++team) {
      total += teams[(team * Tile::kSide + row) * Tile::kPitch + column];
    }
    if (first_column + column < right.lines) {
      store(first_row + row, first_column + column, total);
    }
  });
}

}  // namespace bndbm::ops::cuda
