// Columns that a user holds fixed, by their names and cells.
#pragma once

#include <bndbm/workflow/outputs.h>

namespace bndbm {

struct GivenRow {
  at::Tensor units;                     ///< [1, units], with NaN for all other columns.
  std::map<size_t, std::string> cells;  ///< By the number of their typed column.
};

/// Throws a `ValueError` for a column or a value that the model does not know.
GivenRow given_row(const DBMOptions& model, const SampleOptions::Cells& given);

}  // namespace bndbm
