// The partition function Z, and the likelihood of data up to it.
#pragma once

#include <bndbm/inference/energy.h>
#include <torch/arg.h>

namespace bndbm {

/// The fewer of the units in the odd layers and in the even ones: what enumeration walks through.
BNDBM_API int64_t enumerated_units(const EnergyParameters& model);

/// log Z by enumeration in float64, for `enumerated_units` up to 26.
BNDBM_API double exact_log_partition(const EnergyParameters& model);

struct AisOptions {
  /// By default 100, and up to 1,000 for a small model. Where chains cannot move between a model's
  /// modes, more chains help and more temperatures do not.
  TORCH_ARG(std::optional<int64_t>, chains);
  TORCH_ARG(int64_t, temperatures) = 10000;
};

struct LogPartition {
  double value = 0;
  double error = 0;              ///< One standard error. Too low when few samples are effective.
  double effective_samples = 0;  ///< From 1 to the number of chains.
};

/// log Z by annealed importance sampling. Too short a run errs low, which flatters the model.
BNDBM_API LogPartition ais(const EnergyParameters& model, const AisOptions& options = {},
                           const std::optional<at::Generator>& generator = {});

/// log Z by annealing back from the model's samples, which start as rows of `visible` and relax for
/// as many sweeps as there are temperatures. Too short a run errs high.
BNDBM_API LogPartition reverse_ais(const EnergyParameters& model, const at::Tensor& visible,
                                   const AisOptions& options = {},
                                   const std::optional<at::Generator>& generator = {});

struct UnnormalizedLikelihood {
  at::Tensor rows;  ///< log Z + log p(v) for each row, float64.
  bool exact = false;
};

/// Sums out the hidden layers: exactly where that is affordable, else by importance sampling from
/// the mean-field values, which errs low.
BNDBM_API UnnormalizedLikelihood
unnormalized_likelihood(const EnergyParameters& model, const at::Tensor& visible,
                        int64_t samples = 100, const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
