// What every model does with the rows that it is given.
#pragma once

#include <bndbm/nn/dbm.h>

#include <functional>

namespace bndbm {

/// `data` as [rows, width], with no copy of a contiguous tensor. Throws if it has another width.
at::Tensor as_rows(const at::Tensor& data, int64_t width);

/// Throws, naming the first bad cell, unless all values lie in [0, 1].
void check_values(const at::Tensor& rows);

/// `as_rows` for a model's input, with its values checked.
at::Tensor checked_rows(const DBMImpl& model, const at::Tensor& data);

/// Checked rows as inference takes them: on the model's device, in its dtype, thresholded if asked.
at::Tensor inference_input(const DBMImpl& model, const at::Tensor& rows);

/// Checked rows as training takes them: also drawn, if the model samples its input.
at::Tensor training_input(const DBMImpl& model, const at::Tensor& rows, RandomKey key);

/// About `count` rows, spread evenly over `rows`.
at::Tensor spread_rows(const at::Tensor& rows, int64_t count);

/// Joins the results of `work` on slices of `rows`, so that its temporaries stay small.
Tensors map_rows(const at::Tensor& rows, const std::function<Tensors(const at::Tensor&)>& work);

}  // namespace bndbm
