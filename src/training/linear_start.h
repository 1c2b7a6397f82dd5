#pragma once

#include <bndbm/nn/classifier.h>
#include <bndbm/nn/rows.h>

namespace bndbm {

/// Sets the head, and any shortcuts, to a blend of logistic regressions on each layer that they
/// read. Cross-validation finds the blend. It learns from the rows with these `numbers`, which are
/// in a random order, and from their `labels`. Call it without grad mode.
void start_linearly(ClassifierImpl& model, const Rows& data, const at::Tensor& numbers,
                    const at::Tensor& labels);

}  // namespace bndbm
