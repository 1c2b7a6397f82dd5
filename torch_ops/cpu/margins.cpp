// Sums along the rows and columns of a matrix.
#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/margins.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

// Each band of rows sums its own columns, and the bands are then added in order.
constexpr int64_t kBandRows = 25;

enum class Sums : uint8_t { Both, Columns, Magnitudes };

template <Sums kSums>
HWY_INLINE void add_row(const MarginsCall& call, int64_t row, float* HWY_RESTRICT column_sums) {
  const float* weights = call.weight.row(row);
  const int64_t columns = call.weight.columns;
  const Floats below = all(kSums == Sums::Magnitudes ? 1 : call.below[row]);
  Floats total = all(0);
  for (int64_t column = 0; column < columns; column += kLanes) {
    Floats weight = load(weights + column, columns - column);
    if constexpr (kSums == Sums::Magnitudes) {
      weight = hn::Abs(weight);
      total = hn::Add(total, weight);
    } else if constexpr (kSums == Sums::Both) {
      total = hn::MulAdd(weight, load(call.above + column, columns - column), total);
    }
    float* sums = column_sums + column;
    hn::Store(hn::MulAdd(weight, below, hn::Load(kFloats, sums)), kFloats, sums);
  }
  if constexpr (kSums != Sums::Columns) {
    call.to_below[row] += sum(total);
  }
}

void margins(const MarginsCall& call) {
  const int64_t columns = call.weight.columns;
  Workspace workspace;
  const int64_t bands = divide_up(call.weight.rows, kBandRows);
  const Output partial{workspace.take<float>(bands * padded<float>(columns)), bands,
                       padded<float>(columns)};
  parallel(bands, kBandRows * columns, [&](int64_t begin, int64_t end) HWY_ATTR {
    std::fill(partial.row(begin), partial.row(end), 0.0F);
    for (int64_t row = begin * kBandRows; row < std::min(end * kBandRows, call.weight.rows);
         ++row) {
      float* sums = partial.row(row / kBandRows);
      if (call.below == nullptr) {
        add_row<Sums::Magnitudes>(call, row, sums);
      } else if (call.above == nullptr) {
        add_row<Sums::Columns>(call, row, sums);
      } else {
        add_row<Sums::Both>(call, row, sums);
      }
    }
  });
  for (int64_t band = 0; band < bands; ++band) {
    for (int64_t column = 0; column < columns; ++column) {
      call.to_above[column] += partial.row(band)[column];
    }
  }
}

}  // namespace
}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bndbm::ops::cpu {

HWY_EXPORT(margins);

void run_margins(const MarginsCall& call) { HWY_DYNAMIC_DISPATCH(margins)(call); }

}  // namespace bndbm::ops::cpu
#endif
