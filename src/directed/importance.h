#pragma once

#include <bndbm/directed/estimate.h>

#include <functional>

namespace bndbm {

/// The log of each row's mean weight. `log_weights(first, end)` gives those of some rows, [rows,
/// samples], and is asked for so few at a time that its temporaries stay small.
Estimate importance_estimate(int64_t rows, int64_t samples,
                             const std::function<at::Tensor(int64_t, int64_t)>& log_weights);

}  // namespace bndbm
