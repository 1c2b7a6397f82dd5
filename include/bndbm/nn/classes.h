// From labels as users write them to class numbers.
#pragma once

#include <ATen/core/Tensor.h>
#include <bndbm/export.h>
#include <bndbm/schema.h>

#include <string>
#include <vector>

namespace bndbm {

/// The distinct labels, in numeric order if all are numbers. "1.0" is "1", and "TRUE" is "True".
/// An empty label, or one such as "NA", is no class.
BNDBM_API std::vector<std::string> classes_of(const std::vector<std::string>& labels);

/// Each label's place among the `classes`, in any letter case, as int64 [rows]. A row with no label
/// gets `kMissing`. Throws, naming the row, for a label that is no class.
BNDBM_API at::Tensor class_numbers(const std::vector<std::string>& labels,
                                   const std::vector<std::string>& classes);

}  // namespace bndbm
