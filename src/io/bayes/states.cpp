#include <ATen/ATen.h>
#include <bndbm/io/bayes.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/directed/bayes/graph.h"
#include "src/io/data/limits.h"
#include "src/io/data/records.h"

namespace bndbm {
namespace {

// Each variable's column. Records that name none, or have one cell, may be titles.
std::vector<int64_t> find_variables(const BayesianNetwork& network, Records& records,
                                    Cells& header) {
  const std::vector<Variable>& variables = network.variables();
  while (records.next(header)) {
    std::ranges::transform(header, header.begin(), as_name);
    const auto columns = c10::fmap(variables, [&](const Variable& variable) {
      return find_name(header, variable.name).value_or(-1);
    });
    const auto missing = std::ranges::find(columns, -1);
    if (missing == columns.end()) {
      return columns;
    }
    TORCH_CHECK(std::ranges::count(columns, -1) == std::ssize(columns) ||
                    std::ranges::count(header, "") + 1 == std::ssize(header),
                "its header, on line ", records.line(), ", needs exactly one column '",
                variables[missing - columns.begin()].name, "'");
  }
  TORCH_CHECK(false, "it has no header that names each variable, such as '", variables[0].name,
              "'");
}

at::Tensor parse_states(const BayesianNetwork& network, std::string_view text) {
  Records records(text);
  Cells header;
  const std::vector<int64_t> columns = find_variables(network, records, header);
  std::vector<int32_t> states;
  size_t width = 0;
  for (Cells cells; records.next(cells);) {
    // R's write.table gives the column of row names no header cell.
    const bool has_row_names = cells.size() == header.size() + 1 && !cells.back().empty();
    width = width > 0 ? width : cells.size() == header.size() + 1 ? cells.size() : header.size();
    TORCH_CHECK(cells.size() == width, "line ", records.line(), " has ", cells.size(),
                " cells, but the table has ", width, "; is the file cut off, or that line a note?");
    for (size_t index = 0; index < columns.size(); ++index) {
      const Variable& variable = network.variables()[index];
      const int64_t column = columns[index] + (has_row_names ? 1 : 0);
      const auto state = find_name(variable.states, without_guard(cells[column]));
      TORCH_CHECK(state, "line ", records.line(), ", column ", column + 1, ": ",
                  no_such_state(variable, cells[column]));
      states.push_back(static_cast<int32_t>(*state));
    }
  }
  TORCH_CHECK(!states.empty(), "it has no rows below its header");
  return at::tensor(states).view({-1, std::ssize(columns)});
}

}  // namespace

at::Tensor read_states(const BayesianNetwork& network, const std::filesystem::path& path) {
  return about_file(path,
                    [&] { return parse_states(network, read_file(path, data_limits()).view); });
}

void write_states(const BayesianNetwork& network, const at::Tensor& states,
                  const std::filesystem::path& path) {
  const at::Tensor numbers = checked_states(network, states);
  const std::vector<Variable>& variables = network.variables();
  const auto cells =
      c10::fmap(variables, [](const Variable& one) { return c10::fmap(one.states, text_cell); });
  const auto names = c10::fmap(variables, [](const Variable& one) { return text_cell(one.name); });
  const Draft draft(path);
  std::string text = fmt::format("{}\n", fmt::join(names, ","));
  const int32_t* state = numbers.const_data_ptr<int32_t>();
  for (int64_t row = 0; row < numbers.size(0); ++row) {
    for (const Cells& of_variable : cells) {
      text.append(of_variable[*state++]).push_back(',');
    }
    text.back() = '\n';
    if (text.size() > 1 << 20) {
      draft.append(text);
      text.clear();
    }
  }
  draft.append(text).commit();
}

}  // namespace bndbm
