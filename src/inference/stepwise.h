// Inference that passes every signal through a hook. The `paper` recipe normalizes there, with
// other statistics at each step, so no fold can stand in for it.
#pragma once

#include <bndbm/inference/energy.h>

#include <functional>

namespace bndbm {

/// Turns a layer's signal at a step into its log-odds.
using SignalHook = std::function<at::Tensor(size_t layer, int64_t step, const at::Tensor& signal)>;

Tensors stepwise_mean_field(const EnergyParameters& model, const at::Tensor& visible, int64_t steps,
                            const SignalHook& hook);

/// Gibbs sweeps in the order of `ops::gibbs`. Without a key, layers pass on their probabilities.
/// Units that are `known`, as in clamped.h, keep their states.
Tensors stepwise_sweeps(const EnergyParameters& model, Tensors states, int64_t sweeps,
                        const SignalHook& hook, std::optional<RandomKey> key,
                        const Tensors& known = {});

}  // namespace bndbm
