// Sums along the rows and columns of a band of rows, included once for each instruction set.
#if defined(BNDBM_MARGINS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BNDBM_MARGINS_INL_H
#undef BNDBM_MARGINS_INL_H
#else
#define BNDBM_MARGINS_INL_H
#endif

#include "torch_ops/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {

enum class Sums : uint8_t { Both, Rows, Columns, Magnitudes };

/// Adds what `kRows` rows from `top` give to `to_below` and to `column_sums`, which is aligned and
/// padded. Several rows are read in whole vectors, and so past their end.
template <Sums kSums, int kRows>
HWY_INLINE void add_rows(const MarginsCall& call, int64_t top, Floats last_above,
                         float* HWY_RESTRICT column_sums, Magnitudes& magnitudes) {
  const Input weight{call.weight.row(top), kRows, call.weight.columns};
  constexpr bool kWeighsRows = kSums == Sums::Both || kSums == Sums::Columns;
  constexpr bool kWeighsColumns = kSums == Sums::Both || kSums == Sums::Rows;
  const float* above = call.above;
  Floats below[kRows];
  Floats totals[kRows];
  Floats squares = all(0);
  Floats largest = all(0);
  for (int row = 0; row < kRows; ++row) {
    below[row] = all(kWeighsRows ? call.below[top + row] : 0);
    totals[row] = all(0);
  }
  const auto load_weights = [](const float* from, int64_t available) HWY_ATTR {
    if constexpr (kRows == 1) {
      return load(from, available);
    }
    const Floats whole = hn::LoadU(kFloats, from);
    return available == kLanes ? whole : hn::IfThenElseZero(hn::FirstN(kFloats, available), whole);
  };
  const auto add_vector = [&](int64_t column, int64_t available) HWY_ATTR {
    Floats sums = kSums == Sums::Rows ? all(0) : hn::Load(kFloats, column_sums + column);
    Floats odd_sums = all(0);
    Floats own_squares = all(0);
    Floats own_largest = all(0);
    const Floats factor =
        kWeighsColumns && available == kLanes ? hn::LoadU(kFloats, above + column) : last_above;
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      const Floats some = load_weights(weight.row(row) + column, available);
      if constexpr (kSums == Sums::Magnitudes) {
        totals[row] = hn::Add(totals[row], hn::Abs(some));
        sums = hn::Add(sums, hn::Abs(some));
        own_squares = hn::MulAdd(some, some, own_squares);
        own_largest = hn::Max(own_largest, hn::Abs(some));
      } else {
        totals[row] = hn::MulAdd(some, factor, totals[row]);
        Floats& half = row % 2 == 0 ? sums : odd_sums;
        half = hn::MulAdd(some, below[row], half);
      }
    }
    if constexpr (kSums != Sums::Rows) {
      hn::Store(hn::Add(sums, odd_sums), kFloats, column_sums + column);
    }
    squares = hn::Add(squares, own_squares);
    largest = hn::Max(largest, own_largest);
  };
  for_each_vector(weight.columns, add_vector);
  for (int row = 0; row < kRows && kSums != Sums::Columns; ++row) {
    call.to_below[top + row] += sum(totals[row]);
  }
  if constexpr (kSums == Sums::Magnitudes) {
    magnitudes.add({sum(squares), hn::GetLane(hn::MaxOfLanes(kFloats, largest))});
  }
}

/// The same for rows [begin, end). Only `Sums::Magnitudes` has a result.
template <Sums kSums>
HWY_NOINLINE Magnitudes add_band(const MarginsCall& call, int64_t begin, int64_t end,
                                 float* column_sums) {
  constexpr int kRowsAtOnce = kSums == Sums::Rows || kSums == Sums::Columns ? 8 : 4;
  // A vector that is not whole is slow to load, so that is done once.
  const int64_t rest = call.weight.columns % kLanes;
  const Floats last_above = call.above == nullptr || kSums == Sums::Columns
                                ? all(0)
                                : load(call.above + call.weight.columns - rest, rest);
  Magnitudes found;
  const int64_t followed =
      call.weight.rows - (rest == 0 ? 0 : divide_up(kLanes - rest, call.weight.columns));
  for (; begin + kRowsAtOnce <= std::min(end, followed); begin += kRowsAtOnce) {
    add_rows<kSums, kRowsAtOnce>(call, begin, last_above, column_sums, found);
  }
  for (; begin < end; ++begin) {
    add_rows<kSums, 1>(call, begin, last_above, column_sums, found);
  }
  return found;
}

}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
