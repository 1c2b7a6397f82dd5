#include <ATen/ATen.h>
#include <bndbm/io/bayes.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/directed/bayes/graph.h"
#include "src/io/data/body.h"
#include "src/io/data/columns.h"
#include "src/io/data/frame.h"
#include "src/io/data/limits.h"

namespace bndbm {
namespace {

// Each variable's column. Records that name none, or have one cell, are titles.
std::vector<int64_t> find_variables(const BayesianNetwork& network, Records& records, Cells& header,
                                    ReadReport& report) {
  const std::vector<Variable>& variables = network.variables();
  const NameIndex known(c10::fmap(variables, [](const Variable& one) { return one.name; }));
  const auto is_variable = [&](const std::string& cell) {
    return known.find(without_guard(cell)).has_value();
  };
  while (records.next(header)) {
    if (std::ranges::none_of(header, is_variable) ||
        (filled(header) == 1 && variables.size() > 1)) {
      ++(header.empty()        ? report.blank_lines
         : filled(header) == 0 ? report.empty_rows
                               : report.title_lines);
      continue;
    }
    header = c10::fmap(header, as_name);
    const NameIndex names(header);
    std::vector<bool> taken(header.size());
    return c10::fmap(variables, [&](const Variable& variable) {
      const std::optional<int64_t> column = names.find(variable.name);
      TORCH_CHECK(column && !taken[*column], "its header, on line ", records.line(),
                  ", needs exactly one column '", variable.name, "'");
      taken[*column] = true;
      return *column;
    });
  }
  TORCH_CHECK(false, "it has no header that names each variable, such as '", variables[0].name,
              "'");
}

class StateReader final : public RowReader {
 public:
  StateReader(const BayesianNetwork& network, std::vector<int64_t> columns, size_t width)
      : variables_(network.variables()),
        columns_(std::move(columns)),
        width_(width),
        names_(c10::fmap(variables_, [](const Variable& one) { return NameIndex(one.states); })) {}

  bool is_remark(const Cells& cells) const override {
    if (cells.size() == width_ && (width_ == 1 || cells[0].empty() || filled(cells) > 1)) {
      return false;
    }
    // What is left of a row that was cut off has a state in its place, and a row of gaps an id.
    bool starts_with_state = false;
    for (size_t index = 0; index < columns_.size(); ++index) {
      starts_with_state |= columns_[index] == 0;
      if (columns_[index] < std::ssize(cells) && names_[index].find(cells[columns_[index]])) {
        return false;
      }
    }
    return !is_missing(cells[0]) && (cells.size() != width_ || starts_with_state);
  }

  void add(const Cells& cells, int64_t line) override {
    for (size_t index = 0; index < columns_.size(); ++index) {
      const std::string& cell = cells[columns_[index]];
      const std::optional<int64_t> state = names_[index].find(without_guard(cell));
      TORCH_CHECK(state || is_missing(cell), "line ", line, ", column ", columns_[index] + 1, ": ",
                  no_such_state(variables_[index], as_name(cell)));
      states.push_back(static_cast<int32_t>(state.value_or(kMissing)));
    }
  }

  bool has_gaps() const override { return std::ranges::count(states, kMissing) > 0; }
  void restart() override { states.clear(); }

  std::vector<int32_t> states;

 private:
  const std::vector<Variable>& variables_;
  std::vector<int64_t> columns_;
  size_t width_;
  std::vector<NameIndex> names_;
};

at::Tensor parse_states(const BayesianNetwork& network, std::string_view text, ReadReport& report) {
  Records records(text);
  Cells header;
  std::vector<int64_t> columns = find_variables(network, records, header, report);
  std::vector<bool> is_variable(header.size());
  for (const int64_t column : columns) {
    is_variable[column] = true;
  }
  for (size_t column = 0; column < header.size(); ++column) {
    if (!is_variable[column] && !header[column].empty()) {
      report.ignored_columns.push_back(header[column]);
    }
  }
  // Rows of one more cell end in a stray separator, unless some fill it: R's write.table gives the
  // column of row names no header cell.
  size_t width = 0;
  bool has_row_names = false;
  Records ahead = records;
  for (Cells cells; width != header.size() && !has_row_names && ahead.next(cells);) {
    width = width == 0 && filled(cells) > 0
                ? (cells.size() == header.size() + 1 ? cells.size() : header.size())
                : width;
    has_row_names = width > header.size() && cells.size() == width && !cells.back().empty();
  }
  for (int64_t& column : columns) {
    column += has_row_names ? 1 : 0;
  }
  StateReader reader(network, columns, width);
  read_body(records, width, reader, report);
  return at::tensor(reader.states).view({-1, std::ssize(columns)});
}

at::Tensor states_of_frame(const BayesianNetwork& network, const Frame& frame, ReadReport& report) {
  check_frame(frame);
  const std::vector<Variable>& variables = network.variables();
  const Cells header = header_of(frame);
  const std::vector<size_t> places =
      places_of(header, c10::fmap(variables, [](const Variable& one) { return one.name; }));
  std::vector<int32_t> states;
  for (size_t index = 0; index < variables.size(); ++index) {
    const NameIndex names(variables[index].states);
    for (int64_t row = 0; const std::string& cell : cells_of(frame[places[index]])) {
      const std::optional<int64_t> state = cell.empty() ? kMissing : names.find(cell);
      ++row;
      TORCH_CHECK(state, "row ", row, ": ", no_such_state(variables[index], cell));
      states.push_back(static_cast<int32_t>(*state));
    }
  }
  for (size_t place = 0; place < header.size(); ++place) {
    if (std::ranges::count(places, place) == 0) {
      report.ignored_columns.push_back(header[place]);
    }
  }
  return at::tensor(states).view({std::ssize(variables), -1}).t().contiguous();
}

}  // namespace

at::Tensor states_in(const BayesianNetwork& network, const Source& source, ReadReport* report) {
  if (const std::filesystem::path* path = source.path()) {
    return read_states(network, *path, report);
  }
  ReadReport own;
  ReadReport& told = report != nullptr ? *report : own;
  told = {source.name()};
  if (const auto* numbers = source.as<at::Tensor>()) {
    return checked_states(network, *numbers);
  }
  TORCH_CHECK(source.as<Frame>() != nullptr, "expected a table of states, and not sequences");
  return about_file(source.name(),
                    [&] { return states_of_frame(network, *source.as<Frame>(), told); });
}

at::Tensor read_states(const BayesianNetwork& network, const std::filesystem::path& path,
                       ReadReport* report) {
  ReadReport own;
  ReadReport& told = report != nullptr ? *report : own;
  told = {path.string()};
  return about_file(
      path, [&] { return parse_states(network, read_file(path, data_limits()).view, told); });
}

void write_states(const BayesianNetwork& network, const at::Tensor& states,
                  const std::filesystem::path& path) {
  const at::Tensor numbers = checked_states(network, states);
  const std::vector<Variable>& variables = network.variables();
  // After its states, each variable has the cell of a gap.
  const auto cells = c10::fmap(variables, [](const Variable& one) {
    Cells all = c10::fmap(one.states, text_cell);
    all.emplace_back(NameIndex(one.states).find("NA") ? "" : "NA");
    return all;
  });
  const auto names = c10::fmap(variables, [](const Variable& one) { return text_cell(one.name); });
  const Draft draft(path);
  std::string text = fmt::format("{}\n", fmt::join(names, ","));
  const int32_t* state = numbers.const_data_ptr<int32_t>();
  for (int64_t row = 0; row < numbers.size(0); ++row) {
    for (const Cells& of_variable : cells) {
      text.append(*state == kMissing ? of_variable.back() : of_variable[*state]).push_back(',');
      ++state;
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
