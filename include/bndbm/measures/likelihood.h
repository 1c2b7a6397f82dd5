#pragma once

#include <bndbm/inference/partition.h>
#include <bndbm/nn/dbm.h>

namespace bndbm {

/// How log Z is found. `Auto` enumerates up to 20 units and anneals beyond that.
enum class Method : uint8_t { Auto, Exact, Ais };

struct LikelihoodOptions {
  TORCH_ARG(Method, method) = Method::Auto;
  TORCH_ARG(AisOptions, ais);
  /// Whether AIS also runs in reverse, as a check.
  TORCH_ARG(bool, reverse) = true;
  /// Importance samples for each row, where the hidden layers are too large to enumerate.
  TORCH_ARG(int64_t, samples) = 100;
};

/// Means over rows, in nats.
struct BNDBM_API Likelihood {
  Method method = Method::Exact;  ///< `Exact` or `Ais`: where `log_z` comes from.
  LogPartition log_z;
  std::optional<LogPartition> reverse_log_z;
  double bound = 0;  ///< Appendix D's, with `log_z`.
  double log_likelihood = 0;
  bool hidden_sum_is_exact = false;  ///< If not, `log_likelihood` is importance sampled.
  double independent = 0;  ///< The control: independent columns with the model's visible means.

  /// Whether the two directions of AIS differ by over half a nat and by three standard errors.
  [[nodiscard]] bool directions_disagree() const;
  /// The reasons to doubt these figures, each with its remedy.
  [[nodiscard]] std::vector<std::string> warnings() const;
};

/// The likelihood of `data`. Values between 0 and 1 are cut if the model thresholds them, and drawn
/// once otherwise: only binary rows have a likelihood.
BNDBM_API Likelihood likelihood(const DBM& model, const at::Tensor& data,
                                const LikelihoodOptions& options = {},
                                const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
