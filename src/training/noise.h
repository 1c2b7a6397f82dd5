// How Gaussian units find their centres, spreads and noise. Call these without grad mode.
#pragma once

#include <bndbm/nn/rows.h>
#include <bndbm/training/gradients.h>

#include "src/engine/machine.h"

namespace bndbm {

/// Starts as independent normal columns. Gaps do not count, and rows do by their `weights`, if
/// there are any. The columns of `pixels` have one unit of measure, and so one least noise.
void start_standardization(StandardizationImpl& standard, const Rows& rows,
                           const at::Tensor& weights, bool pixels);

/// The part of the gradient of `log_noise` that the mean-field values of some of `all_rows` give.
at::Tensor noise_ascent(const engine::Machine& machine, const Tensors& data, int64_t all_rows);

/// Follows that gradient, if it is among the `gradients`, and takes it from them.
void ascend_noise(const DBMImpl& model, std::vector<Gradient>& gradients, double rate);

}  // namespace bndbm
