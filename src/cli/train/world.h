// The processes that mpirun has started, if it has.
#pragma once

#include "src/cli/command.h"

namespace bndbm::cli {

/// This process's rank by its launcher's word, or 0.
int64_t launched_rank();

/// The threads for this process if the machine's cores are shared out among its ranks.
int fair_threads();

/// Joins the other ranks. Alone, it does not touch MPI.
Group join_world();

/// Leaves them after a run that went well. A rank that exits without this ends the job. Returns the
/// calls, bytes and seconds of its all-reduces.
Json leave_world();

}  // namespace bndbm::cli
