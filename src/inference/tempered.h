// Chains on the path from independent units (beta 0) to the model (beta 1), which annealing and
// parallel tempering both walk.
#pragma once

#include <bndbm/inference/energy.h>

#include "src/inference/links.h"

namespace bndbm {

class TemperedChains {
 public:
  /// Only the odd layers of `states` count: the even ones are summed out.
  TemperedChains(const EnergyParameters& model, Tensors states);

  /// Each chain's unnormalized log-probability, float64. `beta` is 0-dimensional or [chains, 1].
  [[nodiscard]] at::Tensor log_density(const at::Tensor& beta) const;

  /// One Gibbs sweep that leaves the distribution at `beta` unchanged.
  void sweep(const at::Tensor& beta, RandomKey key);

  /// Gives chain i the state of chain `order[i]`.
  void reorder(const at::Tensor& order);

  [[nodiscard]] const Tensors& states() const { return states_; }

 private:
  void update_signals(size_t parity);

  Links links_;
  Tensors base_;    // The log-odds at beta 0.
  Tensors excess_;  // The biases less the base.
  Tensors states_;
  Tensors signals_;  // Each layer's log-odds at beta 1, less the base.
};

/// The model at beta 0: `model` with no weights, and means that are kept away from 0 and 1.
EnergyParameters independent_base(const EnergyParameters& model);

/// `sweeps` rounds of a sweep and an exchange between neighbouring temperatures. `states` holds
/// `temperatures` equal blocks of chains, the model's own first.
Tensors parallel_tempering(const EnergyParameters& model, const Tensors& states,
                           int64_t temperatures, int64_t sweeps, int64_t first_sweep,
                           RandomKey key);

}  // namespace bndbm
