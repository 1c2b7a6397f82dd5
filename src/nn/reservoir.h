// What tempering along the training run leaves in a model: samples for chains to start from, and
// log Z.
#pragma once

#include <bndbm/nn/dbm.h>

#include "src/engine/ladder.h"
#include "src/storage/stored.h"

namespace bndbm {

struct Reservoir {
  /// The odd layers side by side, as bytes above their least state, on the CPU. They hold no row of
  /// data.
  at::Tensor states;
  LogPartition log_z;
  /// The mean of their `marginal`, by which a change of the machine shows.
  double density = 0;
};

/// Samples that weigh alike, from a rung of the trained model.
std::shared_ptr<const Reservoir> reservoir_from(const engine::Rung& rung, LogPartition log_z,
                                                RandomKey key);

/// The model's reservoir if it has one that still belongs to its fold, `machine`. Otherwise null.
const Reservoir* current_reservoir(const DBMImpl& model, const engine::Machine& machine);

/// The states of all layers for so many chains. Each sample starts as many as any other, give or
/// take one.
Tensors reservoir_states(const Reservoir& reservoir, const engine::Machine& machine, int64_t count,
                         RandomKey key);

/// As `store`, with the reservoir if it is current.
Stored store_with_reservoir(const DBMImpl& model);

/// Gives a model that has been filled the reservoir of its file, if there is one.
void restore_reservoir(DBMImpl& model, const Stored& stored, const ParsedJson& description);

}  // namespace bndbm
