// From the labels in users' files to class numbers.
#pragma once

#include "src/cli/command.h"

namespace bndbm::cli {

/// The labels of `data`: its label column if `path` is "-", else those in that file.
std::vector<std::string> labels_for(const Dataset& data, const std::string& path);

/// The distinct labels, in numeric order if all are numbers.
std::vector<std::string> distinct_labels(const std::vector<std::string>& labels);

/// Each label's place in `classes`, to which new labels are added.
at::Tensor class_numbers(const std::vector<std::string>& labels, std::vector<std::string>& classes);

/// The same for a classifier's `classes`. Throws if a label is none of them.
at::Tensor known_class_numbers(const std::vector<std::string>& labels,
                               const std::vector<std::string>& classes);

}  // namespace bndbm::cli
