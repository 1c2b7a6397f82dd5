#pragma once

#include <ATen/core/Tensor.h>

namespace bndbm {

/// Multinomial logistic regression on some features, or on any of their rows.
class Logistic {
 public:
  /// `features` are [rows, n], and `labels` int64 class numbers below `classes`.
  Logistic(const at::Tensor& features, at::Tensor labels, int64_t classes);

  /// The weights [n + 1, classes], whose last row holds the intercepts. A `penalty` of 1 is
  /// scikit-learn's default. Only the rows with the `numbers` count, if there are any.
  [[nodiscard]] at::Tensor fit(double penalty = 1, const at::Tensor& numbers = {},
                               int64_t most_iterations = 500) const;

 private:
  at::Tensor center_;
  at::Tensor centered_;
  at::Tensor labels_;
  int64_t classes_;
  at::Tensor variances_;
  at::Tensor directions_;
};

/// The logits that such weights give.
inline at::Tensor logits_of(const at::Tensor& weights, const at::Tensor& features) {
  return weights[-1].addmm(features.to(weights), weights.slice(0, 0, -1));
}

}  // namespace bndbm
