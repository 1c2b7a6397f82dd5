// What each column of a table is for.
#pragma once

#include "src/io/data/heading.h"

namespace bndbm {

/// Places in a record.
struct Roles {
  std::vector<size_t> values;  ///< In the order of the schema, if there is one.
  std::optional<size_t> ids;
  std::optional<size_t> labels;
  std::optional<size_t> weights;
  std::vector<size_t> ignored;
};

/// The columns that the options name, as the ids, labels, weights and ignored ones.
Roles named_roles(const Cells& header, const ReadOptions& options);

/// The place of a column that the user names. Throws unless `header` has one such.
size_t named_column(const Cells& header, const std::string& name);

/// Unnamed columns at the end that no row fills come from stray separators, and do not count.
size_t columns_in_use(const Cells& header, const Outline& outline, const ReadOptions& options);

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

/// Throws if a table of values has a column of labels that is not named as one, since binary labels
/// would pass for one more value.
void check_no_labels(const Dataset& data, const ReadOptions& options);

}  // namespace bndbm
