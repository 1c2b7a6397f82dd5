#pragma once

#include <bndbm/nn/dbm.h>

namespace bndbm {

/// Signs that `DBM::sample` does not give the model's distribution. Each is 0 unless it is clearly
/// beyond chance.
struct BNDBM_API Mixing {
  /// The correlation between the first hidden layer's states halfway along a chain and at its end.
  double memory = 0;
  /// The root mean square, in standard deviations, by which the samples' columns miss the means of
  /// the training data beyond chance.
  double shift = 0;
  bool from_reservoir = false;  ///< If so, the chains start in the right shares, and need not mix.

  /// Says so, with a remedy, if either sign is clear.
  [[nodiscard]] std::optional<std::string> warning() const;
};

/// From 200 chains of so many `steps`, or 1,000 with a reservoir. They start as those of
/// `DBM::sample` do.
BNDBM_API Mixing mixing(const DBM& model, int64_t steps,
                        const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
