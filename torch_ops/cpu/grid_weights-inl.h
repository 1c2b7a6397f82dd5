// Weights on an integer grid, which add the rows of the units that flip to the signals of Gibbs
// chains. It is included once for each instruction set.
#if defined(BNDBM_GRID_WEIGHTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BNDBM_GRID_WEIGHTS_INL_H
#undef BNDBM_GRID_WEIGHTS_INL_H
#else
#define BNDBM_GRID_WEIGHTS_INL_H
#endif

#include "torch_ops/cpu/weight_copies-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {

/// The units of one chain and layer that the last draw changed.
struct Flips {
  int32_t* on;
  int32_t* off;
  int64_t on_count = 0;
  int64_t off_count = 0;
};

/// Rows of signals are padded to whole stretches of so many units.
constexpr int64_t kSignalStretch = kCacheLine;

template <typename T>
constexpr auto kPerVector = static_cast<int64_t>(hn::MaxLanes(hn::ScalableTag<T>()));

/// Calls `work(first element, count of vectors as a constant)` for panels of a row of `size`. Each
/// serves every chain before the next is touched. The cache delivers whole lines, so panels are
/// too.
template <typename T, int kMostVectors, typename Work>
HWY_INLINE void for_each_panel_of_lines(int64_t size, const Work& work) {
  constexpr int kInALine = kPerLine<T> / kPerVector<T>;
  constexpr int kMostLines = std::max(kMostVectors / kInALine, 1);
  for (int64_t first = 0, lines = divide_up(size, kPerLine<T>); lines > 0;) {
    const int64_t taken = divide_up(lines, divide_up(lines, kMostLines));
    with_constant<kMostLines>(taken, [&](auto count) HWY_ATTR {
      work(first, std::integral_constant<int, count * kInALine>());
    });
    first += taken * kPerLine<T>;
    lines -= taken;
  }
}

/// One row of the weights in steps of the grid, with zeros up to `width`.
template <typename Int>
HWY_INLINE void round_row(Input weight, int64_t row, float grid, Int* to, int64_t width) {
  const Floats scale = all(1 / grid);
  int64_t column = 0;
  if (row < weight.rows) {
    const float* from = weight.row(row);
#pragma GCC unroll 4
    for (; column + kLanes <= weight.columns; column += kLanes) {
      store_rounded(hn::Mul(hn::LoadU(kFloats, from + column), scale), to + column);
    }
    if (column < weight.columns) {
      store_rounded(hn::Mul(load(weight, from + column, weight.columns - column), scale),
                    to + column);
      column += kLanes;
    }
  }
  std::fill(to + column, to + width, Int{0});
}

/// Makes a band of rows one whole cache line in each of the first `columns` rows of `to`.
template <typename T>
HWY_INLINE void transpose_band(MatrixOf<T> band, int64_t columns, T* to, int64_t stride) {
  for (int64_t column = 0; column < columns; column += kBlock<T>) {
    for (int64_t row = 0; row < kPerLine<T>; row += kBlock<T>) {
      transpose_block(band.row(row) + column, band.columns, to + column * stride + row, stride);
    }
  }
}

/// Weights that are as wide as the signals.
template <typename T>
class WholeWeights {
 public:
  using Int = T;

  WholeWeights(Input weight, float grid, Workspace& workspace)
      : below_(weight.rows), above_(weight.columns) {
    constexpr int64_t kBand = kPerLine<T>;
    const int64_t bands = divide_up(below_, kBand);
    const int64_t width = divide_up(above_, kBand) * kBand;
    up_ = take_matrix<T>(workspace, bands * kBand, above_);
    down_ = take_matrix<T>(workspace, width, below_);
    parallel(bands, kBand * width, [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t top = begin * kBand; top < end * kBand; top += kBand) {
        for (int64_t row = top; row < top + kBand; ++row) {
          round_row(weight, row, grid, up_.row(row), width);
        }
        transpose_band<T>({up_.row(top), kBand, up_.columns}, above_, down_.data + top,
                          down_.columns);
      }
    });
  }

  /// Adds what each chain's flips send, upwards or downwards, to its row of `signals`.
  HWY_NOINLINE void send(bool upwards, std::span<const Flips> flips, MatrixOf<Int> signals) const {
    const MatrixOf<T> rows = upwards ? up_ : down_;
    for_each_panel_of_lines<T, 8>(upwards ? above_ : below_,
                                  [&](int64_t first, auto vectors) HWY_ATTR {
                                    for (int64_t chain = 0; chain < std::ssize(flips); ++chain) {
                                      add_rows<vectors>(flips[chain], rows.data + first,
                                                        rows.columns, signals.row(chain) + first);
                                    }
                                  });
  }

 private:
  template <int kVectors>
  static HWY_INLINE void add_rows(const Flips& flips, const Int* weights, int64_t stride,
                                  Int* signal) {
    const hn::ScalableTag<Int> tag;
    constexpr int64_t kWidth = kPerVector<T>;
    hn::Vec<hn::ScalableTag<Int>> sums[kVectors];
    for (int vector = 0; vector < kVectors; ++vector) {
      sums[vector] = hn::Load(tag, signal + vector * kWidth);
    }
    for (int64_t i = 0; i < flips.on_count; ++i) {
      const Int* row = weights + flips.on[i] * stride;
      for (int vector = 0; vector < kVectors; ++vector) {
        sums[vector] = hn::Add(sums[vector], hn::Load(tag, row + vector * kWidth));
      }
    }
    for (int64_t i = 0; i < flips.off_count; ++i) {
      const Int* row = weights + flips.off[i] * stride;
      for (int vector = 0; vector < kVectors; ++vector) {
        sums[vector] = hn::Sub(sums[vector], hn::Load(tag, row + vector * kWidth));
      }
    }
    for (int vector = 0; vector < kVectors; ++vector) {
      hn::Store(sums[vector], tag, signal + vector * kWidth);
    }
  }

  int64_t below_;
  int64_t above_;
  MatrixOf<T> up_{};    // One row for each unit below.
  MatrixOf<T> down_{};  // One row for each unit above.
};

}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
