// What every model does with the rows that it is given.
#pragma once

#include <bndbm/nn/dbm.h>
#include <bndbm/nn/rows.h>

#include <functional>

#include "src/nn/schema.h"

namespace bndbm {

void check_width(int64_t found, int64_t width);

/// `data` as [rows, width], with no copy of a contiguous tensor. Throws if it has another width.
at::Tensor as_rows(const at::Tensor& data, int64_t width);

/// A value may leave its range by this much, as the rounding of a division in float32 makes it.
constexpr double kRoundingOfAValue = 1e-6;

/// Throws, naming the first bad cell, unless all values lie in the range. They have been divided by
/// `scale`. Returns whether any is a gap.
bool check_values(const at::Tensor& rows, ValueRange range = {}, int64_t first_row = 0,
                  double scale = 1, const std::vector<std::string>& columns = {});

/// Checks the width and, unless `Rows::checked` has, the values.
void check_rows(const Rows& rows, int64_t width, ValueRange range = {});

/// Throws unless the two counts of rows are equal.
void check_pairs(int64_t inputs, int64_t outputs);

/// `as_rows`, with its values checked and without its graph.
at::Tensor checked_rows(const at::Tensor& data, int64_t width, ValueRange range = {});
at::Tensor checked_rows(const DBMOptions& model, const at::Tensor& data);
void check_rows(const DBMOptions& model, const Rows& rows);

/// Checked rows as inference takes them: on the device of `like`, in its dtype, thresholded if
/// asked. Gaps stay.
at::Tensor inference_input(const at::Tensor& rows, const at::Tensor& like, Binarize binarize);
/// For a model, they are also standardized if its units are Gaussian.
at::Tensor inference_input(const DBMImpl& model, const at::Tensor& rows);

/// The reverse of that standardization, for visible states or means.
at::Tensor values_of(const DBMImpl& model, const at::Tensor& states);

/// The engine's log-probabilities of the rows of `input`, as those of the data's own values.
at::Tensor in_data_units(const DBMImpl& model, const at::Tensor& logs, const at::Tensor& input);

/// The same if the visible units were independent, with these `means`.
at::Tensor independent_control(const DBMImpl& model, const at::Tensor& means,
                               const at::Tensor& input);

/// The variance of each visible state in the data.
at::Tensor visible_variances(const DBMImpl& model);

/// A draw with each checked row as its mean. Gaps and real values stay.
at::Tensor drawn_input(const DBMOptions& model, const at::Tensor& rows, RandomKey key);

/// Checked rows as training takes them: also drawn, if the model samples its input.
at::Tensor training_input(const DBMImpl& model, const at::Tensor& rows, RandomKey key);

/// `input` with the model's visible means in its gaps.
at::Tensor with_means(const DBMImpl& model, const at::Tensor& input);

/// About `count` rows, spread evenly over `rows`.
at::Tensor spread_rows(const Rows& rows, int64_t count);

/// Calls `visit(slice, its first row)` on slices of `size` rows.
void for_each_slice(const Rows& rows, int64_t size,
                    const std::function<void(const at::Tensor&, int64_t)>& visit);

inline void tell(const OnRows& listener, int64_t done, int64_t all) {
  if (listener) {
    listener(done, all);
  }
}

/// Joins the results of `work` on slices of `rows`, so that its temporaries stay small.
Tensors map_rows(const at::Tensor& rows, const std::function<Tensors(const at::Tensor&)>& work);

}  // namespace bndbm
