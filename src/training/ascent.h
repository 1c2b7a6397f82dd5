#pragma once

#include <bndbm/training/gradients.h>

#include "src/training/loop.h"

namespace bndbm {

/// Under the `stable` recipe, slows the gradient of each γ and adds a pull towards its target. On
/// its own, that gradient takes γ to 0 and so cuts off the layer.
void steer_scales(const DBMImpl& model, const std::vector<Gradient>& gradients);

/// Turns a DBM's gradients into an update: momentum, weight decay and orthogonalization.
void ascend(const DBMImpl& model, const std::vector<Gradient>& gradients, double rate, Loop& loop);

/// `matrix` with each singular value moved close to 1, by five Newton-Schulz steps as in Muon.
at::Tensor orthogonalized(const at::Tensor& matrix);

}  // namespace bndbm
