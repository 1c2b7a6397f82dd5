#pragma once

#include <ATen/core/Tensor.h>

namespace bndbm {

/// What to add to each class's logit so that rare classes are found: as much of the way to equal
/// priors as costs little accuracy on rows with these `logits` and `labels`. `counts` are those of
/// each class in all the data. A class is rare below a quarter of an equal share.
at::Tensor rare_class_offsets(const at::Tensor& counts, const at::Tensor& logits,
                              const at::Tensor& labels);

}  // namespace bndbm
