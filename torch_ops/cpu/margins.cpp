// Sums along the rows and columns of a matrix.
#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/margins.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/margins-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

// Each band of rows sums its own columns, and the bands are then added in order.
constexpr int64_t kBandRows = 48;

template <Sums kSums>
Magnitudes add_bands(const MarginsCall& call) {
  const int64_t columns = call.weight.columns;
  Workspace workspace;
  const int64_t bands = divide_up(call.weight.rows, kBandRows);
  const Output partial = take_matrix<float>(workspace, bands, columns);
  std::vector<Magnitudes> of_bands(bands);
  parallel(bands, kBandRows * columns / 4, [&](int64_t begin, int64_t end) HWY_ATTR {
    std::fill(partial.row(begin), partial.row(end), 0.0F);
    for (int64_t band = begin; band < end; ++band) {
      const int64_t last = std::min((band + 1) * kBandRows, call.weight.rows);
      of_bands[band] = add_band<kSums>(call, band * kBandRows, last, partial.row(band));
    }
  });
  Magnitudes of_all;
  for (int64_t band = 0; band < bands; ++band) {
    of_all.add(of_bands[band]);
    for (int64_t column = 0; column < columns; ++column) {
      call.to_above[column] += partial.row(band)[column];
    }
  }
  return of_all;
}

void margins(const MarginsCall& call) {
  call.above == nullptr ? add_bands<Sums::Columns>(call) : add_bands<Sums::Both>(call);
}

Magnitudes magnitudes(Input weight, float* to_below, float* to_above) {
  return add_bands<Sums::Magnitudes>({weight, nullptr, nullptr, to_below, to_above});
}

}  // namespace
}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bndbm::ops::cpu {

HWY_EXPORT(margins);
HWY_EXPORT(magnitudes);

void run_margins(const MarginsCall& call) { HWY_DYNAMIC_DISPATCH(margins)(call); }

Magnitudes run_magnitudes(Input weight, float* to_below, float* to_above) {
  return HWY_DYNAMIC_DISPATCH(magnitudes)(weight, to_below, to_above);
}

}  // namespace bndbm::ops::cpu
#endif
