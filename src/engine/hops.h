// Moves between the modes of a narrow machine. There each hidden unit sets so many visible ones
// that a Gibbs sweep never changes it, unless those are summed out.
#pragma once

#include "src/engine/machine.h"

namespace bndbm::engine {

/// Whether the odd layers have few units, of two states each, beside a far larger visible layer.
bool is_narrow(const Machine& machine);

/// The states after Gibbs `sweeps`. In a narrow machine, units of the odd layers first hop to their
/// other state, one at a time and with the even layers summed out.
Tensors moved(const Machine& machine, Tensors states, int64_t sweeps, RandomKey key);

}  // namespace bndbm::engine
