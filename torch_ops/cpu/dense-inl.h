// The register-tiled product, included once for each instruction set.
#if defined(BNDBM_DENSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BNDBM_DENSE_INL_H
#undef BNDBM_DENSE_INL_H
#else
#define BNDBM_DENSE_INL_H
#endif

#include <span>

#include "torch_ops/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {

// A tile's sums, one row of weights and one input must fit in 32 registers (AVX-512) or in 16.
constexpr int kTileRows = kLanes == 16 ? 5 : 4;
constexpr int kTileVectors = kLanes == 16 ? 4 : 3;
constexpr int64_t kTileWidth = kTileVectors * kLanes;

/// One product in a sum of products. Rows of `right` can be read in whole vectors.
template <typename T>
struct TermOf {
  const T* left;
  int64_t left_row_stride;
  int64_t left_column_stride;
  const T* right;
  int64_t right_stride;
  int64_t depth;
};
using Term = TermOf<float>;

struct InFloats {
  static HWY_INLINE Floats multiply_add(Floats left, Floats right, Floats sums) {
    return hn::MulAdd(left, right, sums);
  }
};

template <int kRows, int kVectors, typename Form = InFloats, typename T, typename Finish>
HWY_NOINLINE void multiply_tile(std::span<const TermOf<T>> terms, int64_t top,
                                const Finish& finish) {
  const hn::ScalableTag<T> tag;
  using Vector = hn::Vec<hn::ScalableTag<T>>;
  Vector sums[kRows][kVectors];
  // Unrolled, as below, or the sums would need an address and leave their registers.
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) {
    sums[i / kVectors][i % kVectors] = hn::Zero(tag);
  }
  for (const TermOf<T>& term : terms) {
    const T* inputs = term.left + top * term.left_row_stride;
#pragma GCC unroll 2
    for (int64_t k = 0; k < term.depth; ++k) {
      Vector weights[kVectors];
      for (int vector = 0; vector < kVectors; ++vector) {
        weights[vector] = hn::LoadU(tag, term.right + k * term.right_stride + vector * kLanes);
      }
      for (int row = 0; row < kRows; ++row) {
        const Vector input =
            hn::Set(tag, inputs[row * term.left_row_stride + k * term.left_column_stride]);
        for (int vector = 0; vector < kVectors; ++vector) {
          sums[row][vector] = Form::multiply_add(input, weights[vector], sums[row][vector]);
        }
      }
    }
  }
  // What a copy holds need not be read again after each store.
  const Finish own = finish;
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) {
    own(top + i / kVectors, i % kVectors * kLanes, sums[i / kVectors][i % kVectors]);
  }
}

/// Calls `finish(row, column, sum of terms)` for each vector of rows [begin, end) of one panel,
/// which has at most `kTileWidth` columns.
template <typename Finish>
void multiply(std::span<const Term> terms, int64_t begin, int64_t end, int64_t columns,
              const Finish& finish) {
  with_constant<kTileVectors>(divide_up(columns, kLanes), [&](auto vectors) HWY_ATTR {
    int64_t row = begin;
    for (; row + kTileRows <= end; row += kTileRows) {
      multiply_tile<kTileRows, vectors>(terms, row, finish);
    }
    for (; row + 2 <= end; row += 2) {
      multiply_tile<2, vectors>(terms, row, finish);
    }
    if (row < end) {
      multiply_tile<1, vectors>(terms, row, finish);
    }
  });
}

/// Calls `work(left, width)` for panels of whole vectors. They are about equally wide, because a
/// narrow one has too few sums to keep the multipliers busy.
template <typename Work>
HWY_INLINE void for_each_panel(int64_t columns, const Work& work) {
  int64_t vectors = divide_up(columns, kLanes);
  for (int64_t left = 0; vectors > 0;) {
    const int64_t taken = divide_up(vectors, divide_up(vectors, kTileVectors));
    work(left, taken * kLanes);
    left += taken * kLanes;
    vectors -= taken;
  }
}

}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
