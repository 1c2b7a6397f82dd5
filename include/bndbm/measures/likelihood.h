#pragma once

#include <bndbm/inference/partition.h>
#include <bndbm/nn/dbm.h>
#include <bndbm/nn/rows.h>

namespace bndbm {

/// How log Z is found. `Trajectory` takes what the ladder of `NegativePhase::Trajectory` found.
/// `Auto` enumerates up to 20 units, and beyond that takes the ladder's if it can, and else
/// anneals.
enum class Method : uint8_t { Auto, Exact, Ais, Trajectory };

struct LikelihoodOptions {
  TORCH_ARG(Method, method) = Method::Auto;
  TORCH_ARG(AisOptions, ais);
  /// Whether AIS also runs in reverse, as a check.
  TORCH_ARG(bool, reverse) = true;
  /// Importance samples for each row, where the hidden layers are too large to enumerate.
  TORCH_ARG(int64_t, samples) = 100;
  /// Leaves NaN in `log_likelihood` and `rows`, which take long where rows have several gaps.
  TORCH_ARG(bool, bound_only) = false;
  TORCH_ARG(OnRows, on_rows);
};

/// Means over rows, in nats.
struct BNDBM_API Likelihood {
  Method method = Method::Exact;  ///< Where `log_z` comes from.
  LogPartition log_z;
  std::optional<LogPartition> reverse_log_z;
  double bound = 0;  ///< Appendix D's, with `log_z`.
  double log_likelihood = 0;
  bool hidden_sum_is_exact = false;  ///< If not, hidden units or gaps are sampled.
  double independent = 0;  ///< The control: independent columns with the model's visible means.
  at::Tensor rows = {};    ///< What `log_likelihood` is the mean of. Float64.
  /// For a model with a reservoir, the ladder's figure and that of AIS, which check each other.
  std::optional<LogPartition> trajectory_log_z = {};
  std::optional<LogPartition> ais_log_z = {};

  /// Whether the two directions of AIS differ by over half a nat and by three standard errors.
  [[nodiscard]] bool directions_disagree() const;
  /// The reasons to doubt these figures, each with its remedy.
  [[nodiscard]] std::vector<std::string> warnings() const;
};

/// The likelihood of `data`. Values between 0 and 1 are cut if the model thresholds them, and drawn
/// once otherwise: only binary rows have a likelihood. Gaps are summed out. For a typed number it
/// is the probability of its bin, and no density.
BNDBM_API Likelihood likelihood(const DBM& model, const Rows& data,
                                const LikelihoodOptions& options = {},
                                const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
