#pragma once

#include "src/engine/machine.h"
#include "src/training/loop.h"

namespace bndbm {

/// One rank's part of the model's side of the gradient.
struct FantasyParticles {
  Tensors layers;  ///< States or probabilities.
  int64_t total;   ///< The chains of all ranks.
};

/// Advances the chains for a `shard` of a batch, whose mean-field values are `data`. Those that
/// persist live in the loop's memory.
FantasyParticles negative_phase(const engine::Machine& machine, const Tensors& data,
                                const Shard& shard, Loop& loop, RandomKey key);

}  // namespace bndbm
