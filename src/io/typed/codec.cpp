#include "src/io/typed/codec.h"

#include <ATen/ATen.h>
#include <bndbm/io/data.h>
#include <bndbm/names.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/io/data/cells.h"
#include "src/io/typed/bins.h"
#include "src/io/typed/notation.h"
#include "src/nn/schema.h"
#include "torch_ops/element.h"

namespace bndbm {
namespace {

// Such as "Y" or TRUE for "yes", and "1,5" for "1.5".
std::optional<int64_t> state_of_equal_value(const Cells& states, const std::string& cell) {
  const auto value = [](const std::string& text) {
    return number_of(text).value_or(value_of(text).value_or(NAN));
  };
  const double wanted = value(cell);
  const auto found = std::isnan(wanted) ? states.end() : std::ranges::find(states, wanted, value);
  return found != states.end() && std::abs(wanted) < 1e15 ? std::optional(found - states.begin())
                                                          : std::nullopt;
}

std::string values_of(const ColumnType& type) {
  constexpr size_t kStatesShown = 4;
  if (type.kind == ColumnKind::Ignored) {
    return type.reason;
  }
  if (type.kind == ColumnKind::Number) {
    return fmt::format("{} to {}", format_value(type.bins.front().quantiles.front(), type),
                       format_value(type.bins.back().quantiles.back(), type));
  }
  const size_t count = type.states.size();
  const auto shown = c10::ArrayRef(type.states).slice(0, std::min(count, kStatesShown));
  return fmt::format("{}{}{}", count == 1 ? "always " : "", fmt::join(shown, ", "),
                     count > kStatesShown ? fmt::format(" and {} more", count - kStatesShown) : "");
}

}  // namespace

Codec::Codec(std::vector<ColumnType> types) : types_(std::move(types)) {
  for (const ColumnType& type : types_) {
    indexes_.emplace_back(type.states);
    seen_.emplace_back(type.states.size());
  }
}

std::optional<int64_t> Codec::state_of(size_t column, const std::string& cell) {
  ColumnType& type = types_[column];
  if (!type.date_format.empty()) {
    const std::optional<Date> date = date_of(cell);
    return date ? std::optional(bin_of(type, date->seconds)) : std::nullopt;
  }
  if (type.kind == ColumnKind::Number) {
    const std::optional<double> number = finite_number_of(cell);
    return number ? std::optional(bin_of(type, *number)) : std::nullopt;
  }
  const std::string name = without_guard(cell);
  std::optional<int64_t> state = indexes_[column].find(name);
  state = state ? state : state_of_equal_value(type.states, name);
  if (state && !seen_[column][*state]) {
    seen_[column][*state] = true;
    type.states[*state] = name;
  }
  return state;
}

std::vector<Cells> Codec::cells_of(const at::Tensor& units, std::optional<RandomKey> key) const {
  const at::Tensor values = units.to(at::kCPU, at::kFloat).contiguous();
  std::vector<Cells> rows;
  rows.reserve(values.size(0));
  for (int64_t row = 0; row < values.size(0); ++row) {
    rows.push_back(
        row_of(values.const_data_ptr<float>() + row * values.size(1),
               key ? std::optional(RandomKey{key->seed, key->first_row + row}) : std::nullopt));
  }
  return rows;
}

Cells Codec::row_of(const float* units, std::optional<RandomKey> key) const {
  Cells cells;
  for (const ColumnType& type : types_) {
    const c10::ArrayRef<float> own(units, type.count_units());
    units += own.size();
    const size_t best =
        own.size() == 1 ? (own[0] > 0.5 ? 1 : 0) : std::ranges::max_element(own) - own.begin();
    if (type.kind != ColumnKind::Number) {
      cells.push_back(type.states.empty() ? "" : type.states[best]);
    } else {
      const double value =
          key ? value_at(type.bins[best],
                         element::uniform(element::row_key(key->seed, key->first_row),
                                          std::ssize(cells)))
              : expected_value(type, own);
      cells.push_back(format_value(value, type, decimal_mark));
    }
  }
  return cells;
}

Column with_numbers(Column column, const ColumnType& type) {
  // A code such as 007 would not come back as it was.
  const auto is_plain_number = [](const std::string& state) {
    const bool is_padded = state.size() > 1 && state[0] == '0' && state[1] != '.';
    return !is_padded && std::abs(finite_number(state).value_or(INFINITY)) < 1e15;
  };
  if (type.date_format.empty() && std::ranges::all_of(type.states, is_plain_number)) {
    column.numbers =
        at::tensor(c10::fmap(std::exchange(column.texts, {}),
                             [](const auto& cell) { return number_of(cell).value_or(NAN); }),
                   at::kDouble);
  }
  return column;
}

StateTable::StateTable(int64_t rows, const Schema& schema) : groups_(groups_of(schema)) {
  int64_t count = 0;
  for (const ColumnType& type : schema.types) {
    group_of_column_.push_back(type.count_units() > 0 ? std::optional(count++) : std::nullopt);
  }
  states_ =
      at::zeros({rows, count}, std::ranges::max(groups_) <= UINT8_MAX ? at::kByte : at::kShort);
}

void StateTable::set(int64_t row, size_t column, int64_t state) {
  if (const std::optional<int64_t> group = group_of_column_[column]) {
    const int64_t place = row * std::ssize(groups_) + *group;
    if (states_.scalar_type() == at::kByte) {
      static_cast<uint8_t*>(states_.data_ptr())[place] = static_cast<uint8_t>(state + 1);
    } else {
      static_cast<int16_t*>(states_.data_ptr())[place] = static_cast<int16_t>(state + 1);
    }
  }
}

std::vector<std::string> describe_columns(const Schema& schema) {
  if (!schema.alphabet.empty()) {
    return {fmt::format("an alignment of {} places, with the letters {}", schema.types.size(),
                        schema.alphabet)};
  }
  size_t width = 0;
  for (size_t column = 0; column < schema.types.size(); ++column) {
    width = std::clamp<size_t>(column_name(schema, column).size(), width, 32);
  }
  std::vector<std::string> lines;
  lines.reserve(schema.types.size());
  for (const ColumnType& type : schema.types) {
    lines.push_back(fmt::format("{:<{}}  {:<8}  {}", column_name(schema, lines.size()), width,
                                name_of(kColumnKindNames, type.kind), values_of(type)));
  }
  return lines;
}

}  // namespace bndbm
