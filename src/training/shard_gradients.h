#pragma once

#include <bndbm/training/gradients.h>

#include "src/engine/machine.h"

namespace bndbm {

/// The part of `gradients` that some of `all_rows` of data and some of `all_chains` give. The parts
/// of a model that has an energy add up to the whole. `machine` and `gain` are of its fold.
std::vector<Gradient> shard_gradients(const DBMImpl& model, const engine::Machine& machine,
                                      const Tensors& gain, const Tensors& data, int64_t all_rows,
                                      const Tensors& chains, int64_t all_chains, bool narrow);

}  // namespace bndbm
