// From a model's own parameters to the ones that inference runs on. Call these without grad mode.
#pragma once

#include <bndbm/nn/dbm.h>

#include "src/inference/stepwise.h"

namespace bndbm {

constexpr const char* kNoEnergy =
    "the paper recipe normalizes with other statistics at every step, so its conditionals belong "
    "to no single energy and it has no likelihood; the stable and exact recipes have one";

/// Each layer's γ̄, undefined where it is not normalized.
Tensors gains(const DBMImpl& model);

/// `tensor * gain`, or `tensor` itself if the gain is undefined.
at::Tensor scaled(const at::Tensor& tensor, const at::Tensor& gain);

/// The plain DBM with the model's energy, sharing the tensors that need no change. For a model with
/// no energy it is the raw parameters, which inference combines with `normalizer`.
EnergyParameters fold(const DBMImpl& model);

/// Applies each layer's stepwise normalization, as its mode says.
SignalHook normalizer(const DBMImpl& model);

/// The visible rows and each layer's mean-field values, by the engine that the model needs.
Tensors infer(const DBMImpl& model, const EnergyParameters& folded, const at::Tensor& visible,
              int64_t steps);

}  // namespace bndbm
