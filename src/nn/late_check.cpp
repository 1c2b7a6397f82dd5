#include "src/nn/late_check.h"

#include <c10/core/impl/VirtualGuardImpl.h>

#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "torch_ops/learning.h"

namespace bndbm {
namespace {

constexpr int64_t kNoStray = std::numeric_limits<int64_t>::max();

}  // namespace

void LateCheck::add(const DBMOptions& model, const at::Tensor& rows) {
  if (note_.defined() && note_.device() != rows.device()) {
    finish();
  }
  if (copied_ && copied_->query()) {
    report();
  }
  if (!note_.defined()) {
    note_ = at::full({}, kNoStray, rows.options().dtype(at::kLong));
    copy_ = at::empty({}, at::TensorOptions(at::kLong).pinned_memory(true));
  }
  width_ = rows.size(1);
  range_ = visible_range(model);
  ops::note_strays_(note_, rows, model.groups(), range_.least - kRoundingOfAValue,
                    range_.most + kRoundingOfAValue, range_.gaps, rows_);
  rows_ += rows.size(0);
  // One copy is under way at a time, or a host that runs ahead would never see one end.
  if (!copied_) {
    copy_.copy_(note_, /*non_blocking=*/true);
    copied_.emplace(at::kCUDA).record(
        c10::impl::VirtualGuardImpl(at::kCUDA).getStream(rows.device()));
  }
}

void LateCheck::finish() {
  if (note_.defined()) {
    if (copied_) {
      copied_->synchronize();
    }
    copy_.copy_(std::exchange(note_, {}));
    report();
  }
}

void LateCheck::report() {
  copied_.reset();
  const auto cell = copy_.item<int64_t>();
  if (cell != kNoStray) {
    note_.reset();
  }
  TORCH_CHECK(cell == kNoStray, "row ", cell / width_ + 1, ", column ", cell % width_ + 1,
              " of the rows given on the GPU since the first step lies outside [", range_.least,
              ", ", range_.most, "], is NaN, or starts a group that does not add up to 1; the ",
              "model has learned from it since, so correct the data and start again");
}

}  // namespace bndbm
