// The watch of a directed model's run.
#pragma once

#include <bndbm/directed/estimate.h>

#include "src/training/watch.h"

namespace bndbm {

struct DirectedRun {
  /// log p(outputs | inputs) from so many samples, with the same random numbers at each call.
  std::function<Estimate(const at::Tensor& inputs, const at::Tensor& outputs, int64_t samples)>
      likelihood;
  /// Each row's under independent columns.
  std::function<at::Tensor(const at::Tensor& outputs)> independent;
  std::function<void()> check_at_end;
  bool is_new;
};

/// Throws unless the held-out rows of the options fit the data. Returns whether the run tunes
/// itself.
bool decide_directed_tuning(Loop& loop, const Rows& inputs, const Rows& outputs);

/// Runs the `phase`, and delivers its verdict if it finishes.
bool run_watched(Watch& watch, const Phase& phase, const DirectedRun& run, const Rows& inputs,
                 const Rows& outputs, const TrainOptions& options);

}  // namespace bndbm
