// From a model's own parameters to the machine that inference runs on.
#pragma once

#include <bndbm/nn/classifier.h>

#include "src/engine/sweep.h"

namespace bndbm {

/// Each layer's γ̄, undefined where it is not normalized.
Tensors gains(const DBMImpl& model);

/// `tensor * gain`, or `tensor` itself if the gain is undefined.
at::Tensor scaled(const at::Tensor& tensor, const at::Tensor& gain);

/// The plain machine with the model's energy, sharing the tensors that need no change. Stepwise
/// statistics cannot be folded, and are applied as the model's mode says. Call it without grad
/// mode.
engine::Machine fold(const DBMImpl& model);

/// A classifier's layers as a machine that autograd sees through. Only one that takes gaps has a
/// visible bias.
engine::Machine unrolled(const ClassifierImpl& model);

}  // namespace bndbm
