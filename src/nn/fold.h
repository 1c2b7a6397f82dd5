// From a model's own parameters to the machine that inference runs on.
#pragma once

#include <bndbm/nn/classifier.h>

#include "src/engine/sweep.h"
#include "torch_ops/learning.h"

namespace bndbm {

/// Each layer's γ̄, undefined where it is not normalized.
Tensors gains(const DBMImpl& model);

/// `tensor * gain`, or `tensor` itself if the gain is undefined.
at::Tensor scaled(const at::Tensor& tensor, const at::Tensor& gain);

/// A normalized layer's tensors, and the layers' offsets, as the ops take them.
ops::Norm norm_of(const DBMImpl& model, size_t layer);
Tensors offsets_of(const DBMImpl& model);

/// A tensor that may be undefined, as they take it.
inline std::optional<at::Tensor> if_defined(const at::Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor) : std::nullopt;
}

/// The plain machine with the model's energy, sharing the tensors that need no change. Stepwise
/// statistics cannot be folded, and are applied as the model's mode says. Call it without grad
/// mode. It finds the `gains` on its way.
engine::Machine fold(const DBMImpl& model, Tensors* gains = nullptr);

/// The hidden layers' values as `infer` finds them in the fold, if `ops::unfolded_mean_field` takes
/// the model and this `inference_input`.
std::optional<Tensors> infer_unfolded(const DBMImpl& model, const at::Tensor& input);

/// A classifier's layers as a machine that autograd sees through. Only one with a `visible` layer
/// has a visible bias.
engine::Machine unrolled(const ClassifierImpl& model);

}  // namespace bndbm
