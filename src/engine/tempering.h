// Chains on the path from independent units (beta 0) to the machine (beta 1), which annealing and
// parallel tempering both walk.
#pragma once

#include "src/engine/sweep.h"

namespace bndbm::engine {

/// The unnormalized log-probability of each chain's odd layers, float64: the even ones are summed
/// out. `beta` is 0-dimensional or [chains, 1].
at::Tensor log_density(const Machine& machine, Sweep& chains, const at::Tensor& beta);

/// `sweeps` rounds of a sweep and an exchange between neighbouring temperatures. `states` holds
/// `temperatures` equal blocks of chains, the machine's own first.
Tensors parallel_tempering(const Machine& machine, const Tensors& states, int64_t temperatures,
                           int64_t sweeps, int64_t first_sweep, RandomKey key);

}  // namespace bndbm::engine
