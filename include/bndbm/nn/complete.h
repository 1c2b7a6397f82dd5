#pragma once

#include <bndbm/nn/dbm.h>
#include <bndbm/nn/rows.h>

namespace bndbm {

enum class Completion : uint8_t {
  MeanField,  ///< Quick and repeatable, but it settles on one way to fill a row.
  Gibbs,      ///< Averages over the ways that a chain visits, and is exact in the long run.
};

struct CompleteOptions {
  TORCH_ARG(Completion, method) = Completion::Gibbs;
  /// Passes or sweeps: by default 30 or 300, and 2,000 sweeps for draws and for softmax groups.
  TORCH_ARG(std::optional<int64_t>, steps);
  /// Gives each row so many times in a row, with its gaps drawn anew each time.
  TORCH_ARG(std::optional<int64_t>, draws);
  /// Called by `complete_data` and `complete_file`.
  TORCH_ARG(OnRows, on_rows);
};

/// `visible` with each NaN replaced by the probability that its unit is on, given the row's other
/// values. Those stay as they are.
BNDBM_API at::Tensor complete(const DBM& model, const at::Tensor& visible,
                              const CompleteOptions& options = {},
                              const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
