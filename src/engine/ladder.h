// A ladder of machines that follows a training run, from independent units on. Heat makes clusters
// appear abruptly, but training grows them gradually (Béreux et al., 2025). Only the last rung is
// kept: its samples stand in for all those below.
#pragma once

#include <bndbm/inference/partition.h>

#include "src/engine/machine.h"

namespace bndbm::engine {

/// A machine with its log Z and weighted samples of it. The tensors are never changed in place.
struct Rung {
  /// With the error that follows from how few first samples the present ones descend from (Lee and
  /// Whiteley, 2018).
  [[nodiscard]] LogPartition log_partition() const;
  /// The numbers of so many samples in a random order, each as often as its weight says.
  [[nodiscard]] at::Tensor pick(int64_t count, RandomKey key) const;

  Machine machine;
  Tensors states;
  at::Tensor densities;  ///< The machine's `marginal` of each sample's odd layers.
  at::Tensor weights;    ///< Float64, with a sum of 1.
  at::Tensor ancestors;  ///< The first rung's sample that each descends from.
  double log_z = 0;
  int64_t stages = 0;  ///< Of the climb to it.
};

/// Samples that weigh alike, of a machine whose log Z is known.
Rung rung_of(const Machine& machine, Tensors states, double log_z);

/// Independent units with the machine's means.
Rung first_rung(const Machine& machine, int64_t samples, RandomKey key);

/// The next rung, by sequential Monte Carlo on the straight path to `machine`. The farther that is,
/// the more stages it takes, up to `most_stages`. A `thorough` climb takes all those.
Rung climb(const Rung& from, const Machine& machine, int64_t most_stages, RandomKey key,
           bool thorough = false);

/// What to add to the visible biases so that the machine's clusters get the shares that they have
/// in data with these `means`.
at::Tensor balancing_shift(const Rung& rung, const at::Tensor& means);

/// Offers each of the machine's `chains` a sample of the rung in its place. Returns the share that
/// took it.
double exchange(const Rung& rung, const Machine& machine, Tensors& chains, RandomKey key);

}  // namespace bndbm::engine
