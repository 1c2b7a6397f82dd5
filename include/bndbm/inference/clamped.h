// Inference while any units keep given values. `known[l]` is a boolean mask that broadcasts to
// layer l's [rows, size l]; layers with an undefined mask, or beyond the list, are free.
#pragma once

#include <bndbm/inference/energy.h>

namespace bndbm {

/// `values` after `steps` mean-field passes over the units that are not known.
BNDBM_API Tensors clamped_mean_field(const EnergyParameters& model, const Tensors& values,
                                     const Tensors& known, int64_t steps);

/// `states` after `sweeps` Gibbs sweeps over the units that are not known.
BNDBM_API Tensors clamped_gibbs(const EnergyParameters& model, const Tensors& states,
                                const Tensors& known, int64_t sweeps,
                                const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
