// A DBM's distribution, over folded parameters. Appendices are those of the BNDBM paper.
#pragma once

#include <bndbm/ops.h>

namespace bndbm {

/// A plain DBM. Layer 0 is visible. `states` below hold one [rows, size l] tensor for each layer.
struct BNDBM_API EnergyParameters {
  Tensors weights;  ///< `weights[l]` is [size l, size l+1].
  Tensors biases;   ///< `biases[l]` is [size l].
  Tensors means;    ///< Typical activities, where mean-field, sampling and annealing start.

  [[nodiscard]] EnergyParameters to(at::ScalarType dtype) const;
};

/// Each row's energy (Appendix A). The state of all zeros has energy 0.
BNDBM_API at::Tensor energy(const EnergyParameters& model, const Tensors& states);

/// Each row's log p(v, h), given log Z (Appendix A).
BNDBM_API at::Tensor log_joint(const EnergyParameters& model, const Tensors& states, double log_z);

/// log Z plus the log-probability of all layers but `layer`, which is summed out (Appendix B).
BNDBM_API at::Tensor unnormalized_marginal(const EnergyParameters& model, const Tensors& states,
                                           size_t layer);

/// The log-odds of each unit of `layer`, given the layers on either side (Appendix C).
BNDBM_API at::Tensor log_odds(const EnergyParameters& model, const Tensors& states, size_t layer);

/// The sigmoid of `log_odds`. On mean-field values it is Appendix D's fixed-point update.
BNDBM_API at::Tensor conditional(const EnergyParameters& model, const Tensors& states,
                                 size_t layer);

/// `visible` and then each hidden layer's values after `steps` bottom-up passes (Appendix D).
BNDBM_API Tensors mean_field(const EnergyParameters& model, const at::Tensor& visible,
                             int64_t steps);

/// log Z plus each row's variational bound, for values such as `mean_field`'s (Appendix D).
BNDBM_API at::Tensor unnormalized_bound(const EnergyParameters& model, const Tensors& values);

/// States of independent units that are on as often as `model.means` says.
BNDBM_API Tensors initial_states(const EnergyParameters& model, int64_t count, RandomKey key);

/// The states after `sweeps` Gibbs sweeps.
BNDBM_API Tensors gibbs(const EnergyParameters& model, const Tensors& states, int64_t sweeps,
                        const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
