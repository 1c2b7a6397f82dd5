#include "src/io/data/frame.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "src/io/data/cells.h"
#include "src/io/data/columns.h"
#include "src/io/data/weights.h"

namespace bndbm {
namespace {

// Each with the fewest digits that tell it from the other values of its type.
template <typename Number>
Cells written(const at::Tensor& numbers) {
  const at::Tensor own = numbers.to(at::kCPU, c10::CppTypeToScalarType<Number>()).contiguous();
  return c10::fmap(c10::ArrayRef(own.const_data_ptr<Number>(), own.numel()), [](Number number) {
    return std::isnan(number) ? std::string() : fmt::format("{}", number);
  });
}

// Adds the column's words for 0 and 1 to the schema, as that of its value of this `number`.
at::Tensor values_in(const Column& column, size_t place, int64_t number, Schema& schema) {
  if (column.numbers.defined()) {
    return column.numbers.detach().to(at::kCPU, at::kFloat);
  }
  std::vector<float> values;
  for (const std::string& cell : column.texts) {
    const std::optional<float> value = value_of(cell);
    TORCH_CHECK(value && (cell.empty() || !std::isnan(*value)),
                cell_place(cell, line_of_row(std::ssize(values)), place),
                ", which is not a number, yes or no; correct it, or name its column with "
                "--label-column or --id-column");
    values.push_back(*value);
    if (const auto words = schema.spellings.contains(number) ? std::nullopt : spelling_of(cell)) {
      schema.spellings[number] = *words;
    }
  }
  return at::tensor(values);
}

}  // namespace

void check_frame(const Frame& frame) {
  TORCH_CHECK(!frame.empty() && frame[0].size() > 0, "it has no rows, or no columns");
  for (const Column& column : frame) {
    const at::Tensor& numbers = column.numbers;
    TORCH_CHECK(
        !numbers.defined() || (numbers.dim() == 1 && !numbers.is_complex() && column.texts.empty()),
        "expected a list of real numbers or one of texts in the column '", column.name, "'");
    TORCH_CHECK(column.size() == frame[0].size(), "its first column has ", frame[0].size(),
                " cells, but '", column.name, "' has ", column.size());
  }
}

Cells header_of(const Frame& frame) {
  const Cells names = c10::fmap(frame, [](const Column& column) { return as_name(column.name); });
  return filled(names) > 0 ? names : Cells();
}

Cells cells_of(const Column& column, int64_t first, int64_t count) {
  if (!column.numbers.defined()) {
    return c10::ArrayRef(column.texts).slice(first, count).vec();
  }
  const at::Tensor numbers = column.numbers.detach().narrow(0, first, count);
  return !numbers.is_floating_point()           ? written<int64_t>(numbers)
         : numbers.scalar_type() == at::kDouble ? written<double>(numbers)
                                                : written<float>(numbers);
}

Table parse_frame(const Frame& frame, const ReadOptions& options, Reading reading) {
  check_frame(frame);
  Table table{{}, header_of(frame)};
  Dataset& data = table.data;
  const Roles roles = roles_of(table.header, {frame.size(), frame.size()}, options);
  Tensors values;
  for (const size_t place : roles.values) {
    values.push_back(values_in(frame[place], place, std::ssize(values), data.schema));
    TORCH_CHECK(reading != Reading::Trial || !values.back().isnan().any().item<bool>(),
                "a column needs a type");
  }
  data.rows = at::stack(values, 1);
  if (roles.weights) {
    std::vector<double> weights;
    for (const std::string& cell : cells_of(frame[*roles.weights])) {
      weights.push_back(weight_of(cell, line_of_row(std::ssize(weights)), *roles.weights));
    }
    data.weights = at::tensor(weights);
  }
  if (roles.labels) {
    data.labels = cells_of(frame[*roles.labels]);
  }
  if (roles.ids) {
    data.row_names = cells_of(frame[*roles.ids]);
  }
  name_columns(table, roles, options);
  return table;
}

}  // namespace bndbm
