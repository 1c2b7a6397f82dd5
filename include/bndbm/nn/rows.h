#pragma once

#include <ATen/core/Tensor.h>
#include <bndbm/export.h>
#include <bndbm/schema.h>

#include <functional>
#include <vector>

namespace bndbm {

/// Hears how many rows of a long piece of work are done. If it throws, the work ends.
using OnRows = std::function<void(int64_t done, int64_t all)>;

/// A data set that stays as it is stored, such as bytes in a mapped file, and becomes
/// floating-point a few rows at a time. A tensor converts to it without a copy.
class BNDBM_API Rows {
 public:
  Rows() = default;

  /// The rows of `values`, which may have any real dtype and be images, divided by `scale`.
  Rows(const at::Tensor& values, double scale = 1);

  /// Rows of softmax `groups`, kept as one small whole number for each group: `states` [rows,
  /// groups] counts from 1, and holds 0 for a gap. A group of one unit has the states off and on.
  static Rows of_states(const at::Tensor& states, std::vector<int64_t> groups);

  /// The `data` of one pass over a `torch::data` loader, stacked or not. Binary data takes one byte
  /// for each value.
  template <typename Loader>
  static Rows from_loader(Loader& loader) {
    std::vector<at::Tensor> parts;
    for (const auto& batch : loader) {
      if constexpr (requires { batch.data.dim(); }) {
        parts.push_back(compact(batch.data));
      } else {
        for (const auto& example : batch) {
          parts.push_back(compact(example.data.unsqueeze(0)));
        }
      }
    }
    return joined(parts);
  }

  [[nodiscard]] int64_t size() const { return stored_.defined() ? stored_.size(0) : 0; }
  [[nodiscard]] int64_t width() const { return width_; }
  [[nodiscard]] const std::vector<int64_t>& groups() const { return groups_; }

  /// Copies of the rows with these numbers, of a range of rows, or of all.
  [[nodiscard]] at::Tensor take(const at::Tensor& numbers) const;
  [[nodiscard]] at::Tensor slice(int64_t first, int64_t end, int64_t step = 1) const;
  [[nodiscard]] at::Tensor tensor() const { return slice(0, size()); }

  /// The rows 0, `step`, 2 `step` and so on, with no copy.
  [[nodiscard]] Rows every(int64_t step) const;

  /// The same rows with only these columns, in this order.
  [[nodiscard]] Rows with_columns(const std::vector<int64_t>& columns) const;

  /// The same rows, which no model will check again, so their values must not change. Throws,
  /// naming the first bad cell, unless all lie in the range.
  [[nodiscard]] Rows checked(ValueRange range, const std::vector<std::string>& columns = {}) const;

  /// Joins the results of `work` on slices of the rows: `rows.map(model)` gives the features.
  [[nodiscard]] at::Tensor map(const std::function<at::Tensor(const at::Tensor&)>& work) const;

  /// [size, width] before the division, or the states of groups. It may be read-only memory.
  [[nodiscard]] const at::Tensor& stored() const { return stored_; }

 private:
  static at::Tensor compact(const at::Tensor& values);
  static Rows joined(const std::vector<at::Tensor>& parts);
  [[nodiscard]] at::Tensor decoded(const at::Tensor& part, bool copy) const;

  at::Tensor stored_;
  int64_t width_ = 0;
  std::vector<int64_t> groups_;
  double scale_ = 1;
  std::optional<ValueRange> checked_;
};

}  // namespace bndbm
