#include <bndbm/nn/rows.h>

#include "src/nn/input.h"

namespace bndbm {

Rows::Rows(const at::Tensor& values, double scale) : scale_(scale) {
  TORCH_CHECK(values.dim() >= 2, "expected data of shape [rows, columns], got ", values.sizes(),
              "; pass a single row as [1, columns]");
  TORCH_CHECK(std::isfinite(scale) && scale > 0, "expected a scale above 0, got ", scale);
  stored_ = values.detach().flatten(1);
}

at::Tensor Rows::decoded(const at::Tensor& part, bool copy) const {
  const bool stays_wide = part.scalar_type() == at::kDouble && scale_ == 1;
  at::Tensor values =
      part.to(stays_wide ? at::kDouble : at::kFloat, false, copy, at::MemoryFormat::Contiguous);
  return scale_ == 1 ? values : values.div_(scale_);
}

at::Tensor Rows::take(const at::Tensor& numbers) const {
  return decoded(stored_.index_select(0, numbers.to(stored_.device())), /*copy=*/false);
}

at::Tensor Rows::slice(int64_t first, int64_t end, int64_t step) const {
  return decoded(stored_.slice(0, first, end, step), /*copy=*/true);
}

Rows Rows::with_columns(const std::vector<int64_t>& columns) const {
  Rows some = *this;
  some.stored_ = stored_.index_select(1, at::tensor(columns).to(stored_.device()));
  return some;
}

Rows Rows::checked(ValueRange range, const std::vector<std::string>& columns) const {
  constexpr int64_t kRowsAtOnce = 800;
  if (checked_ && checked_->least >= range.least && checked_->most <= range.most &&
      (range.gaps || !checked_->gaps)) {
    return *this;
  }
  for_each_slice(*this, kRowsAtOnce, [&](const at::Tensor& some, int64_t first) {
    check_values(some, range, first, scale_, columns);
  });
  Rows same = *this;
  same.checked_ = range;
  return same;
}

at::Tensor Rows::map(const std::function<at::Tensor(const at::Tensor&)>& work) const {
  return map_rows(stored_, [&](const at::Tensor& part) {
    return Tensors{work(decoded(part, /*copy=*/true))};
  })[0];
}

at::Tensor Rows::compact(const at::Tensor& values) {
  const at::Tensor bits = values.ne(0);
  return bits.eq(values).all().item<bool>() ? bits : values.detach();
}

Rows Rows::joined(const std::vector<at::Tensor>& parts) {
  TORCH_CHECK(!parts.empty(), "the loader gave no rows");
  return at::cat(parts);
}

}  // namespace bndbm
