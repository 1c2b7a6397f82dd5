#pragma once

#include <ATen/core/Tensor.h>

namespace bndbm {

/// A Monte Carlo estimate of each row's log-probability. On average it is too low.
struct Estimate {
  at::Tensor value;  ///< float64 [rows].
  at::Tensor error;  ///< Its standard error, which is too low where a few samples carry the weight.
};

}  // namespace bndbm
