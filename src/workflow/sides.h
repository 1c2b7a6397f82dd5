// What a model of any kind asks of the files that it is given.
#pragma once

#include <bndbm/workflow/inputs.h>

namespace bndbm {

/// Of its inputs or its outputs. Before there is a model, only the range is known.
struct Side {
  ValueRange range = {};
  std::optional<int64_t> width = {};
  Schema schema = {};
};

/// The inputs have a width of 0 unless the model is conditional.
std::pair<Side, Side> sides_of(const AnyModel& model);

/// The place in `names` of each of `wanted`, in any letter case. Empty if they are in order
/// already, or if either side has no names.
std::vector<int64_t> column_order(const std::vector<std::string>& names,
                                  const std::vector<std::string>& wanted);

/// Reads rows, and puts named columns in the side's order. `columns` stay those of the file.
Dataset read_side(const std::filesystem::path& path, const ReadOptions& options, const Side& side);

}  // namespace bndbm
