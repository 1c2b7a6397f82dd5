#pragma once

#include <bndbm/directed/gaussian.h>
#include <bndbm/directed/sbn.h>
#include <bndbm/measures/likelihood.h>

namespace bndbm {

/// Means over rows, in nats.
struct DirectedLikelihood {
  bool exact = false;  ///< If not, it is importance sampled, and too low on average.
  double log_likelihood = 0;
  double error = 0;  ///< The standard error of the sampling, for these rows.
  /// The control, which ignores the inputs: for an SBN, independent columns that are fitted to
  /// these outputs; else one Gaussian for each column of the training data.
  double independent = 0;
  at::Tensor rows = {};  ///< What `log_likelihood` is the mean of.
};

/// log p(outputs | inputs), exact where the network allows it and else from `samples` for each row.
/// `Method::Exact` throws instead of sampling.
BNDBM_API DirectedLikelihood directed_likelihood(
    const SBN& model, const Rows& inputs, const Rows& outputs, Method method = Method::Auto,
    int64_t samples = 1000, const std::optional<at::Generator>& generator = {});
BNDBM_API DirectedLikelihood
directed_likelihood(const GaussianNetwork& model, const Rows& inputs, const Rows& outputs,
                    Method method = Method::Auto, int64_t samples = 1000,
                    const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
