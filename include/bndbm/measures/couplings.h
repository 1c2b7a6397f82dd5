#pragma once

#include <bndbm/nn/dbm.h>

namespace bndbm {

constexpr int64_t kMostCoupledColumns = 5000;

/// How strongly the model ties each two of its columns or places together, directly and not through
/// others: symmetric, float64, [columns, columns]. docs/sequences.md defines it.
BNDBM_API at::Tensor couplings(const DBM& model,
                               const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
