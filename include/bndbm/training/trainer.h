#pragma once

#include <bndbm/nn/dbm.h>
#include <bndbm/nn/rows.h>
#include <bndbm/training/options.h>

#include <memory>

namespace bndbm {

/// Trains a DBM without autograd. Parameters that require no gradient do not learn.
///
/// A new model takes its visible biases and first statistics from the first data that it sees.
class BNDBM_API Trainer {
 public:
  explicit Trainer(DBM model, const TrainOptions& options = {},
                   const std::optional<at::Generator>& generator = {});
  ~Trainer();
  Trainer(Trainer&& other) noexcept;
  Trainer& operator=(Trainer&& other) noexcept;

  /// Trains for the epochs of the options on shuffled rows, and leaves the model in eval mode.
  /// Throws if the run diverges. Returns false if `should_stop` ended it early.
  bool fit(const Rows& data);

  /// One update for each batch of `data`, in order, at `rate_factor` times the learning rate.
  /// After the first call it does not wait for a GPU, so a bad value in rows that are already there
  /// is reported by a later call, or by `finish`.
  void step(const at::Tensor& data, double rate_factor = 1);

  /// Adds the gradient of one batch's negative log-likelihood to each `.grad()`, for an optimizer
  /// of `torch::optim` to step. It also advances the chains and the running statistics.
  void backward(const at::Tensor& batch);

  /// Ends a loop of `step` or `backward` as `fit` ends: throws if the run diverged, stores the
  /// `paper` recipe's inference statistics from `data`, and sets eval mode.
  void finish(const Rows& data);

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

}  // namespace bndbm
