#pragma once

#include <bndbm/ops.h>

namespace bndbm {

/// Multinomial logistic regression on some features, or on any of their rows.
class Logistic {
 public:
  /// `features` are floats [rows, n], which it keeps and changes. `labels` are int64 class numbers
  /// below `classes`.
  Logistic(const at::Tensor& features, at::Tensor labels, int64_t classes);

  /// The weights [n + 1, classes], whose last row holds the intercepts. A `penalty` of 1 is
  /// scikit-learn's default. Only the rows with the `numbers` count, if there are any. It goes on
  /// from the weights `start`, if there are any.
  [[nodiscard]] at::Tensor fit(double penalty = 1, const at::Tensor& numbers = {},
                               int64_t most_iterations = 500, const at::Tensor& start = {}) const;

 private:
  at::Tensor center_;
  at::Tensor centered_;
  at::Tensor labels_;
  int64_t classes_;
  // Of the leading principal directions, and of any other.
  at::Tensor variances_;
  at::Tensor directions_;
  double other_variance_ = 0;
};

/// The logits that such weights give.
inline at::Tensor logits_of(const at::Tensor& weights, const at::Tensor& features) {
  return weights[-1].addmm(features.to(weights), weights.slice(0, 0, -1));
}

/// The numbers of the rows that a fold of cross-validation learns from, and of those that test it.
struct Fold {
  at::Tensor learned;
  at::Tensor tested;
};

/// As many folds as test enough rows. Each class is spread evenly over all of them.
std::vector<Fold> folds_of(const at::Tensor& labels);

/// The weights of a regression on standardized features whose penalty and sharpness are chosen on
/// held-out rows, as weights for the features themselves. It changes the `features`.
at::Tensor validated_logistic(at::Tensor features, const at::Tensor& labels, int64_t classes);

/// What it divides each feature by: its deviation, but not one that is far below the others'.
at::Tensor feature_spreads(const at::Tensor& features);

}  // namespace bndbm
