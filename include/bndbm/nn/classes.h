// From labels as users write them to class numbers.
#pragma once

#include <ATen/core/Tensor.h>
#include <bndbm/export.h>

#include <string>
#include <vector>

namespace bndbm {

/// The distinct labels, in numeric order if all are numbers. "1.0" is "1", and "TRUE" is "True".
BNDBM_API std::vector<std::string> classes_of(const std::vector<std::string>& labels);

/// Each label's place among the `classes`, int64 [rows]. Throws, naming the row, if it has none.
BNDBM_API at::Tensor class_numbers(const std::vector<std::string>& labels,
                                   const std::vector<std::string>& classes);

}  // namespace bndbm
