// Mean-field passes in float32.
#include <numeric>

#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/mean_field.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/mean_field-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

void mean_field(const MeanFieldCall& call) {
  const int64_t rows = call.signal.rows;
  share_with_copies(call.weights, copy_as_panels, rows, even_piece(rows, kBlockRows),
                    [&](const auto& weights, Pieces& pieces) HWY_ATTR {
                      do {
                        std::vector<int64_t> numbers(pieces.end - pieces.begin);
                        std::iota(numbers.begin(), numbers.end(), pieces.begin);
                        mean_field_block(call, weights, numbers);
                      } while (pieces.next());
                    });
}

}  // namespace
}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bndbm::ops::cpu {

HWY_EXPORT(mean_field);

void run_mean_field(const MeanFieldCall& call) { HWY_DYNAMIC_DISPATCH(mean_field)(call); }

}  // namespace bndbm::ops::cpu
#endif
