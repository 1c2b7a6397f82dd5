// The mathematics by brute force, from a model's own tensors. It uses neither the fold nor an op.
#pragma once

#include "tests/support/support.h"

namespace bndbm::testing {

/// The energy as Appendix A writes it, on states less their offsets if the model is centered.
/// Autograd can differentiate it.
Tensor oracle_energy(const DBM& model, const Tensors& states);

/// Every joint state of a small model, with its probability.
struct Enumeration {
  explicit Enumeration(const DBM& model);

  /// The number of each row's joint state, in which the visible units are the lowest bits.
  static Tensor number_of(const Tensors& layers);

  /// log p(v) of each row.
  [[nodiscard]] Tensor log_likelihood(const Tensor& visible) const;

  /// For each joint state, the total of `values` over the states that differ from it only in
  /// `layer`.
  [[nodiscard]] Tensor sum_over(size_t layer, const Tensor& values) const;

  /// How often each joint state occurs among the rows of `layers`.
  [[nodiscard]] Tensor frequencies(const Tensors& layers) const;

  Tensors states;
  Tensor probability;
  double log_z;  ///< With the state of all zeros at energy 0.
};

}  // namespace bndbm::testing
