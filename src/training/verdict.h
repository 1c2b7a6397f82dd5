// The measures of a run: those that its watch follows, and the verdict at its end.
#pragma once

#include "src/training/trajectory.h"
#include "src/training/watch.h"

namespace bndbm {

/// Adds the advice that the figures call for, and hands the verdict to the user.
void deliver(Verdict verdict, const TrainOptions& options);

/// Measures a Boltzmann machine on the rows of its watch.
class Examiner {
 public:
  Examiner(DBM model, const Watch& watch, Trajectory& trajectory, const Rows& rows,
           const TrainOptions& options, RandomKey key);

  /// By the variational bound, which is the likelihood itself for one hidden layer and whole rows.
  Figures measure(bool thorough, RandomKey key);

  Verdict verdict(RandomKey key);

 private:
  const at::Tensor& column_means();
  LogPartition log_partition(const engine::Machine& machine, bool thorough, RandomKey key);

  DBM model_;
  const Watch& watch_;
  Trajectory& trajectory_;
  const Rows& rows_;
  bool checks_ladder_;
  // Drawn once, and not yet standardized.
  at::Tensor held_out_;
  at::Tensor learned_;
  at::Tensor means_;
};

}  // namespace bndbm
