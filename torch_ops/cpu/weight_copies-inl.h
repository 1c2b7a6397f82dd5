// What the kernels share to lay weights out anew, included once for each instruction set.
#if defined(BNDBM_WEIGHT_COPIES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BNDBM_WEIGHT_COPIES_INL_H
#undef BNDBM_WEIGHT_COPIES_INL_H
#else
#define BNDBM_WEIGHT_COPIES_INL_H
#endif

#include "torch_ops/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {

/// Rows and columns in a block of `transpose_block`: one 128-bit vector.
template <typename T>
constexpr int64_t kBlock = 16 / sizeof(T);

template <typename T>
HWY_INLINE void transpose_block(const T* from, int64_t from_stride, T* to, int64_t to_stride) {
  constexpr int64_t kSize = kBlock<T>;
#if HWY_TARGET == HWY_SCALAR
  for (int64_t i = 0; i < kSize * kSize; ++i) {
    to[i / kSize * to_stride + i % kSize] = from[i % kSize * from_stride + i / kSize];
  }
#else
  const hn::Full128<T> tag;
  hn::Vec<hn::Full128<T>> rows[kSize];
  hn::Vec<hn::Full128<T>> mixed[kSize];
  for (int64_t i = 0; i < kSize; ++i) {
    rows[i] = hn::LoadU(tag, from + i * from_stride);
  }
  // log2(size) perfect shuffles make a transpose.
  for (int64_t round = 1; round < kSize; round *= 2) {
    for (int64_t i = 0; i < kSize / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(tag, rows[i], rows[i + kSize / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(tag, rows[i], rows[i + kSize / 2]);
    }
    for (int64_t i = 0; i < kSize; ++i) {
      rows[i] = mixed[i];
    }
  }
  for (int64_t i = 0; i < kSize; ++i) {
    hn::StoreU(rows[i], tag, to + i * to_stride);
  }
#endif
}

/// Writes the transpose of `from` into the first columns of `to`, and zeros into the others.
HWY_INLINE void transpose(Input from, Output to) {
  constexpr int64_t kSize = kBlock<float>;
  const int64_t rows = from.rows / kSize * kSize;
  for (int64_t column = 0; column < from.columns; column += kSize) {
    const int64_t end = std::min(column + kSize, from.columns);
    const int64_t blocked = end == column + kSize ? rows : 0;
    for (int64_t row = 0; row < blocked; row += kSize) {
      transpose_block(from.row(row) + column, from.columns, to.row(column) + row, to.columns);
    }
    for (int64_t row = blocked; row < to.columns; ++row) {
      for (int64_t at = column; at < end; ++at) {
        to.row(at)[row] = row < from.rows ? from.row(row)[at] : 0;
      }
    }
  }
}

/// Shares out `rows` in pieces of `piece`, as `work(copies of weights, pieces)`. Each copy is made
/// by `copy(weight, workspace)`.
template <typename Matrix, typename Copy, typename Work>
void share_with_copies(const std::vector<Matrix>& weights, const Copy& copy, int64_t rows,
                       int64_t piece, const Work& work) {
  using Copies = std::vector<std::invoke_result_t<Copy, const Matrix&, Workspace&>>;
  const auto copy_all = [&](Workspace& workspace) HWY_ATTR {
    Copies copies;
    copies.reserve(weights.size());
    for (const Matrix& weight : weights) {
      copies.push_back(copy(weight, workspace));
    }
    return copies;
  };
  int64_t size = 0;
  for (const Matrix& weight : weights) {
    size += weight.rows * weight.columns;
  }
  // Rewriting lines that another core has cached is slow, above all between chiplets. So a few
  // threads with a small model each make their own copies.
  const bool own_copies = thread_count() <= 4 && size <= 1 << 20;
  Workspace workspace;
  const auto shared = own_copies ? Copies() : copy_all(workspace);
  share_out(rows, std::max(piece, least_piece(std::max<int64_t>(size, 256))),
            [&](Pieces& pieces) HWY_ATTR {
              Workspace own;
              work(own_copies ? copy_all(own) : shared, pieces);
            });
}

}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
