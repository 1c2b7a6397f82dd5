// What each column of a table is for.
#pragma once

#include "src/io/data/heading.h"

namespace bndbm {

/// Places in a record.
struct Roles {
  std::vector<size_t> values;  ///< In the order of the schema, if there is one.
  std::optional<size_t> ids;
  std::optional<size_t> labels;
  std::vector<size_t> ignored;
};

Roles roles_of(const Cells& header, const Outline& outline, const ReadOptions& options);

/// The place in `header` of each of `wanted`. Throws unless each has one column of its own.
std::vector<size_t> places_of(const Cells& header, const Cells& wanted);

/// The place in `ids` of each of the data's `wanted` ids, if they are the same in another order.
/// Other ids, such as pandas' row numbers, say nothing about the order. `report` is told which.
std::optional<std::vector<int64_t>> order_by_ids(const Cells& ids, const Cells& wanted,
                                                 ReadReport& report);

/// Whether a column of this name holds ids, or labels, by custom.
bool is_id_name(const std::string& name);
bool is_label_name(const std::string& name);

}  // namespace bndbm
