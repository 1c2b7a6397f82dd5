#pragma once

#include <bndbm/nn/dbm.h>

#include "src/training/loop.h"

namespace bndbm {

/// One rank's part of the model's side of the gradient.
struct Dreams {
  Tensors layers;  ///< States or probabilities.
  int64_t total;   ///< The chains of all ranks.
};

/// Advances the chains for a `shard` of a batch, whose mean-field values are `data`. Those that
/// persist live in the loop's memory.
Dreams negative_phase(const DBMImpl& model, const EnergyParameters& folded, const Tensors& data,
                      const Shard& shard, Loop& loop, RandomKey key);

}  // namespace bndbm
