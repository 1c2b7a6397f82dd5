#include "src/workflow/given.h"

#include <fmt/ranges.h>

#include "src/io/data/cells.h"
#include "src/io/typed/codec.h"
#include "src/nn/layout.h"
#include "src/nn/schema.h"

namespace bndbm {
namespace {

// Each cell by the number of its column.
std::map<size_t, std::string> by_columns(const SampleOptions::Cells& given, const Schema& schema,
                                         size_t count) {
  Cells names;
  while (names.size() < count) {
    names.push_back(column_name(schema, names.size()));
  }
  const NameIndex index(names);
  std::map<size_t, std::string> cells;
  for (const auto& [name, cell] : given) {
    const std::optional<int64_t> column = index.find(name);
    TORCH_CHECK_VALUE(column, "--given: the model has no column '", name,
                      "'; its columns start with ",
                      c10::ArrayRef(names).slice(0, std::min<size_t>(count, 8)));
    TORCH_CHECK_VALUE(cells.emplace(*column, cell).second, "--given: '", name, "' is given twice");
  }
  return cells;
}

std::string values_taken(const ColumnType& type) {
  constexpr size_t kStatesShown = 20;
  if (type.kind == ColumnKind::Ignored) {
    return "no value, since the model ignores it";
  }
  if (type.kind == ColumnKind::Number) {
    return type.date_format.empty() ? "a number" : "a date such as 2026-01-31";
  }
  return fmt::format(
      "one of {}{}",
      fmt::join(c10::ArrayRef(type.states).slice(0, std::min(type.states.size(), kStatesShown)),
                ", "),
      type.states.size() > kStatesShown ? " and so on" : "");
}

}  // namespace

GivenRow given_row(const DBMOptions& model, const SampleOptions::Cells& given) {
  const Schema& schema = model.schema();
  if (schema.types.empty()) {
    const at::Tensor units = at::full({1, model.sizes()[0]}, NAN, at::kFloat);
    for (const auto& [column, cell] : by_columns(given, schema, model.sizes()[0])) {
      const double value = value_of(cell).value_or(NAN) / schema.scale.value_or(1);
      const ValueRange range = visible_range(model);
      TORCH_CHECK_VALUE(value >= range.least && value <= range.most, "--given: '",
                        column_name(schema, column), "' takes ",
                        has_gaussian_units(model)
                            ? "a number"
                            : c10::str("a value from 0 to ", schema.scale.value_or(1)),
                        ", got '", cell, "'");
      units[0][static_cast<int64_t>(column)] = value;
    }
    return {units, {}};
  }
  Codec codec(schema.types);
  StateTable states(1, schema);
  std::map<size_t, std::string> cells = by_columns(given, schema, schema.types.size());
  for (auto& [column, cell] : cells) {
    const ColumnType& type = schema.types[column];
    const std::optional<int64_t> state = codec.state_of(column, cell);
    TORCH_CHECK_VALUE(state, "--given: '", column_name(schema, column), "' takes ",
                      values_taken(type), ", got '", cell, "'");
    states.set(0, column, *state);
    cell = type.states.empty() ? cell : type.states[*state];
  }
  return {states.rows().tensor(), cells};
}

}  // namespace bndbm
