// The processes that mpirun or srun has started, if it has.
#pragma once

#include "src/cli/command.h"

namespace bndbm::cli {

/// Makes the functions below answer as if no launcher had started this process.
void ignore_launcher();

/// Whether a launcher has started other processes beside this one.
bool has_company();

/// This process's rank by its launcher's word, or 0.
int64_t launched_rank();

/// Its number among the ranks on this machine.
int64_t local_rank();

/// The threads for this process if the machine's cores are shared out among its ranks.
int fair_threads();

/// Joins the other ranks. Alone, it does not touch MPI.
Group join_world();

/// Leaves them after a run that went well. A rank that exits without this ends the job. Returns the
/// calls, bytes and seconds of its all-reduces.
Json leave_world();

}  // namespace bndbm::cli
