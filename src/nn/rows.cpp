#include <bndbm/nn/rows.h>
#include <c10/util/accumulate.h>

#include "src/nn/input.h"
#include "torch_ops/transfer.h"

namespace bndbm {
namespace {

at::Tensor one_hot_rows(const at::Tensor& states, const std::vector<int64_t>& groups,
                        int64_t width) {
  const at::Tensor numbers = states.to(at::kShort).contiguous();
  at::Tensor rows = at::zeros({states.size(0), width}, at::kFloat);
  const auto* state = numbers.const_data_ptr<int16_t>();
  auto* units = rows.data_ptr<float>();
  for (int64_t row = states.size(0); row > 0; --row) {
    for (const int64_t size : groups) {
      if (*state == 0) {
        std::fill_n(units, size, NAN);
      } else if (size > 1 || *state == 2) {
        units[std::min<int64_t>(*state, size) - 1] = 1;
      }
      ++state;
      units += size;
    }
  }
  return rows;
}

}  // namespace

Rows::Rows(const at::Tensor& values, double scale) : scale_(scale) {
  TORCH_CHECK(values.dim() >= 2, "expected data of shape [rows, columns], got ", values.sizes(),
              "; pass a single row as [1, columns]");
  TORCH_CHECK(std::isfinite(scale) && scale > 0, "expected a scale above 0, got ", scale);
  stored_ = values.detach().flatten(1);
  width_ = stored_.size(1);
}

Rows Rows::of_states(const at::Tensor& states, std::vector<int64_t> groups) {
  Rows rows(states.cpu());
  TORCH_CHECK(!states.is_floating_point() && rows.size() > 0 && !groups.empty() &&
                  rows.width() == std::ssize(groups) && std::ranges::min(groups) >= 1 &&
                  std::ranges::max(groups) <= kMostStates,
              "expected rows of a whole number for each of ", groups.size(), " groups of 1 to ",
              kMostStates, " units, got ", states.dtype(), " ", states.sizes());
  TORCH_CHECK(rows.stored_.amin().item<int64_t>() >= 0 &&
                  rows.stored_.amax(0).le(at::tensor(groups).clamp_min(2)).all().item<bool>(),
              "expected states from 1 to the size of their group, or 0 for a gap");
  rows.width_ = c10::sum_integers(groups);
  rows.groups_ = std::move(groups);
  rows.checked_ = ValueRange{.gaps = rows.stored_.amin().item<int64_t>() == 0};
  return rows;
}

at::Tensor Rows::decoded(const at::Tensor& part, bool copy) const {
  if (!groups_.empty()) {
    return one_hot_rows(part, groups_, width_);
  }
  const bool stays_wide = part.scalar_type() == at::kDouble && scale_ == 1;
  at::Tensor values =
      part.to(stays_wide ? at::kDouble : at::kFloat, false, copy, at::MemoryFormat::Contiguous);
  return scale_ == 1 ? values : values.div_(scale_);
}

at::Tensor Rows::take(const at::Tensor& numbers) const {
  return decoded(stored_.index_select(0, sent_to(numbers, stored_.device())), /*copy=*/false);
}

at::Tensor Rows::slice(int64_t first, int64_t end, int64_t step) const {
  return decoded(stored_.slice(0, first, end, step), /*copy=*/true);
}

Rows Rows::every(int64_t step) const {
  Rows some = *this;
  some.stored_ = stored_.slice(0, 0, {}, step);
  return some;
}

Rows Rows::with_columns(const std::vector<int64_t>& columns) const {
  TORCH_CHECK(groups_.empty(), "with_columns: these rows hold groups, and not columns of values");
  Rows some = *this;
  some.width_ = std::ssize(columns);
  some.stored_ = stored_.index_select(1, at::tensor(columns).to(stored_.device()));
  return some;
}

Rows Rows::checked(ValueRange range, const std::vector<std::string>& columns) const {
  constexpr int64_t kRowsAtOnce = 800;
  if (checked_ && checked_->least >= range.least && checked_->most <= range.most &&
      (range.gaps || !checked_->gaps)) {
    return *this;
  }
  // The largest byte settles it for all, and none has to be decoded.
  const bool bytes_fit = groups_.empty() && size() * width_ > 0 && stored_.is_cpu() &&
                         stored_.scalar_type() == at::kByte && range.least <= 0 &&
                         stored_.amax().item<double>() / scale_ <= range.most;
  bool has_gaps = false;
  for (int64_t first = 0; first < size() && !bytes_fit; first += kRowsAtOnce) {
    const at::Tensor some = decoded(stored_.slice(0, first, first + kRowsAtOnce), scale_ != 1);
    has_gaps |= check_values(some, range, first, scale_, columns);
  }
  Rows same = *this;
  same.checked_ = range;
  same.checked_->gaps = has_gaps;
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
