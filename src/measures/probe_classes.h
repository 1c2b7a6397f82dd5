#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

namespace bndbm {

/// A probe's labels as class numbers. A class that only the test rows have is never guessed, and so
/// counts as wrong. Throws unless the two sides have something to compare.
struct ProbeClasses {
  ProbeClasses(const std::vector<std::string>& train_labels,
               const std::vector<std::string>& test_labels);

  int64_t count;  ///< Among the training labels.
  at::Tensor train;
  at::Tensor test;
};

}  // namespace bndbm
