// The loop over epochs and batches that all kinds of training share.
#pragma once

#include <bndbm/ops.h>
#include <bndbm/training/options.h>

namespace bndbm {

struct EpochPlan {
  int64_t epochs;
  int64_t batch_size;
  double learning_rate;
  Schedule schedule;
};

/// The epochs that `options` names, or else the default for that many rows.
int64_t epochs_for(const TrainOptions& options, int64_t rows);

/// The numbers of the rows of `data` in a random order, on its device.
at::Tensor shuffled(const at::Tensor& data, RandomKey key);

/// The share of the rate for `batch`: a short last batch is noisier, and counts for less.
inline double batch_share(const at::Tensor& batch, const at::Tensor& data, int64_t batch_size) {
  return static_cast<double>(batch.size(0)) /
         static_cast<double>(std::min(batch_size, data.size(0)));
}

/// Calls `step(row numbers, progress)` for each batch, where `progress` counts that step as done.
void for_each_batch(const at::Tensor& data, const EpochPlan& plan, RandomKey key,
                    const std::function<void(const at::Tensor&, const Progress&)>& step);

}  // namespace bndbm
