// The ladder that follows one call of `fit`. It measures log Z for the watch, and under
// `NegativePhase::Trajectory` it also feeds the chains. docs/training.md has the method.
#pragma once

#include <bndbm/nn/dbm.h>

#include "src/engine/ladder.h"
#include "src/training/loop.h"

namespace bndbm {

/// Its last rung lives in the loop's memory, and is the same on every rank.
class Trajectory {
 public:
  /// With `steers`, it lowers the loop's pace while rungs come quickly.
  Trajectory(const DBMImpl& model, Loop& loop, bool steers)
      : model_(model), loop_(loop), steers_(steers) {}

  /// The states of all chains, after an exchange with the last rung and a step's sweeps.
  Tensors advance(const engine::Machine& machine, RandomKey key);

  /// Makes `machine` the last rung.
  const engine::Rung& reach(const engine::Machine& machine, RandomKey key);

  /// Gives the model's clusters the shares that they have in data with these `means`. Gradient
  /// steps are too noisy for that, since the shares hang on a sum of very many weights.
  void balance(const at::Tensor& means, RandomKey key);

  /// Lets the next rung come from independent units.
  void forget();

  /// Throws `Divergence` unless that rung's log Z reaches a sure bound, `least`, and its samples
  /// are as likely as those of chains that start at some binary `rows`.
  void check(double least, const at::Tensor& rows, RandomKey key) const;

  /// The `machine`'s log Z by the ladder, or by a straight path from independent units if that
  /// finds more.
  LogPartition checked_log_partition(const engine::Machine& machine, RandomKey key);

  /// What a model keeps of the ladder, once that has reached its `machine`.
  std::shared_ptr<const Reservoir> reservoir(const engine::Machine& machine, RandomKey key);

 private:
  [[nodiscard]] bool feeds_chains() const;
  [[nodiscard]] double number(const char* name) const;
  void set(const char* name, double value);
  const engine::Rung& last_rung(const engine::Machine& machine, RandomKey key);
  void keep(engine::Rung rung);
  void climb_if_due(const engine::Machine& machine, RandomKey key);

  const DBMImpl& model_;
  Loop& loop_;
  bool steers_;
  engine::Rung rung_;
  LogPartition checked_;
  at::Tensor checked_weights_;  // Those of the rung that was checked.
};

}  // namespace bndbm
