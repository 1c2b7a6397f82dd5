// What a model of any kind asks of the files that it is given.
#pragma once

#include <bndbm/workflow/inputs.h>

namespace bndbm {

/// Of its inputs or its outputs. Before there is a model, only the range is known.
struct Side {
  ValueRange range = {};
  std::optional<int64_t> width = {};
  std::optional<Schema> schema = {};

  /// The user's options, and what this side asks.
  [[nodiscard]] ReadOptions reading(ReadOptions options) const {
    return options.range(range).width(width).schema(schema);
  }
};

/// The inputs have a width of 0 unless the model is conditional.
std::pair<Side, Side> sides_of(const AnyModel& model);

/// The one that its `forward` takes.
Side given_side(const AnyModel& model);

}  // namespace bndbm
