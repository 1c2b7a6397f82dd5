// The few directions in which each layer's values vary most over the data. Left alone, they take
// up nearly all of a gradient. docs/training.md says what that does.
#pragma once

#include <bndbm/nn/dbm.h>

#include "src/training/loop.h"

namespace bndbm {

/// They live in the loop's memory.
class Directions {
 public:
  /// `rows` are some of the data, and the same on every rank.
  Directions(const DBMImpl& model, at::Tensor rows, Loop& loop)
      : model_(model), rows_(std::move(rows)), loop_(loop) {}

  /// Finds them anew at some steps, and most often at the first.
  void follow();

  /// A `step` [n, a layer's units], and one [those units, n], slowed in those directions.
  [[nodiscard]] at::Tensor damped_rows(const at::Tensor& step, size_t layer) const;
  [[nodiscard]] at::Tensor damped_columns(const at::Tensor& step, size_t layer) const;

  /// A step for the weights into a normalized `layer`, of singular values up to 1. It raises the
  /// signals' variance along the directions below in which they have little.
  [[nodiscard]] at::Tensor spreading_step(size_t layer) const;

 private:
  // Made anew whenever the memory has other `vectors`.
  struct Damping {
    at::Tensor vectors;
    at::Tensor slow;
    at::Tensor negated;
  };

  [[nodiscard]] const Damping& damping(size_t layer) const;
  void find(size_t layer, const at::Tensor& values);
  [[nodiscard]] at::Tensor variances(size_t layer) const;
  [[nodiscard]] at::Tensor vectors(size_t layer) const;
  [[nodiscard]] at::Tensor vectors_above(size_t layer, double variance) const;

  const DBMImpl& model_;
  at::Tensor rows_;
  Loop& loop_;
  mutable std::array<Damping, 2> damping_;
};

}  // namespace bndbm
