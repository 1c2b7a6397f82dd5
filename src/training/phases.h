// The two sides of a gradient: the values that a batch gives, and those of chains.
#pragma once

#include <bndbm/nn/dbm.h>

#include "src/training/trajectory.h"

namespace bndbm {

/// One rank's part of the model's side of the gradient.
struct FantasyParticles {
  Tensors layers;  ///< States or probabilities.
  int64_t total;   ///< The chains of all ranks.
};

struct Phases {
  Tensors data;
  FantasyParticles particles;
};

struct PhaseKeys {
  RandomKey gaps;
  RandomKey chains;
};

/// Infers the mean-field values of the `input`, which is a `shard` of a batch, and advances the
/// chains. Those that persist live in the loop's memory.
Phases both_phases(const engine::Machine& machine, const at::Tensor& input, const Shard& shard,
                   Loop& loop, Trajectory& trajectory, PhaseKeys keys);

/// For contrastive divergence on typed columns: a second chain from each row of the batch, in which
/// only about half of the categories move.
Tensors category_chains(const engine::Machine& machine, const Schema& schema, const Tensors& data,
                        const TrainOptions& options, RandomKey key);

/// How much those count beside the first chains, or 0. What the rest of a row says about a category
/// is a faint part of the gradient, and the fainter the more numbers the row has.
double category_chains_weight(const DBMImpl& model, const TrainOptions& options);

}  // namespace bndbm
