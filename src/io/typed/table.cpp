#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/io/data/cells.h"
#include "src/io/data/weights.h"
#include "src/io/typed/typed_file.h"
#include "src/io/typed/types.h"
#include "src/nn/schema.h"

namespace bndbm {
namespace {

// One of the model's columns, as a file holds it.
struct Placed {
  size_t number;  // In the schema.
  size_t place;   // In a record.
  int64_t unknown_cells = 0;
  std::string first_unknown = {};
};

// The place of each of the schema's columns. With no names, the ignored ones may be there or not.
std::vector<std::optional<size_t>> places_in(const Sheet& sheet, const Schema& schema) {
  const auto is_used = [](const ColumnType& type) { return type.kind != ColumnKind::Ignored; };
  const bool has_all = sheet.names.size() == schema.types.size();
  const bool by_names =
      !sheet.header.empty() && !schema.columns.empty() && sheet.header != schema.columns;
  TORCH_CHECK(by_names || has_all ||
                  std::ssize(sheet.names) == std::ranges::count_if(schema.types, is_used),
              "the model takes ", schema.types.size(), " columns, but the data has ",
              sheet.names.size(), "; use data like that which it was trained on");
  const NameIndex index(sheet.header);
  std::vector<std::optional<size_t>> places;
  size_t next = 0;
  for (const ColumnType& type : schema.types) {
    if (by_names) {
      const std::string& name = schema.columns[places.size()];
      TORCH_CHECK(!is_used(type) || std::ranges::count(sheet.header, name) <= 1,
                  "several of its columns are named '", name, "'; rename them");
      const std::optional<int64_t> place = index.find(name);
      // Of the model's "a" and "A", a file may have only one.
      const bool is_anothers = place && sheet.header[*place] != name &&
                               std::ranges::count(schema.columns, sheet.header[*place]) > 0;
      places.emplace_back(is_anothers ? std::nullopt : place);
    } else {
      places.push_back(has_all || is_used(type) ? std::optional(next++) : std::nullopt);
    }
  }
  return places;
}

class TypedTable final : public TypedFile {
 public:
  TypedTable(const Content& content, const ReadOptions& options)
      : sheet_(sheet_of(content, options, data.report)),
        roles_(named_roles(sheet_->names, options)) {
    data.schema =
        options.schema() ? *options.schema() : typed_schema(*sheet_, roles_, options, data.report);
    codec = Codec(data.schema.types);
    match_columns(options.schema().has_value());
    // A million ids would take more memory than their table, and training has no use for them.
    if (!options.schema() && !options.weights() && !options.id_column()) {
      roles_.ids.reset();
    }
    data.index_name = roles_.ids ? sheet_->names[*roles_.ids] : "";
    read_rows();
  }

  int64_t write_filled(const Sink& out, int64_t copies, const NextRow& next) const override {
    const char separator = sheet_->separator() == ' ' ? ',' : sheet_->separator();
    std::string lines = sheet_->header.empty() ? "" : table_line(sheet_->header, separator);
    int64_t count = 0;
    sheet_->for_each_row([&](const Cells& cells, int64_t /*line*/) {
      for (int64_t copy = 0; copy < copies; ++copy) {
        const Cells guesses = next();
        Cells row = c10::fmap(c10::ArrayRef(cells).slice(0, sheet_->names.size()), without_guard);
        for (const Placed& column : columns_) {
          if (sheet_->is_gap(cells[column.place])) {
            row[column.place] = guesses[column.number];
            ++count;
          }
        }
        lines += table_line(row, separator);
        if (lines.size() > 1 << 20) {
          out(std::exchange(lines, {}));
        }
      }
    });
    out(lines);
    return count;
  }

 private:
  void match_columns(bool has_model) {
    Schema& schema = data.schema;
    const std::vector<std::optional<size_t>> found = places_in(*sheet_, schema);
    std::vector<bool> is_used(sheet_->names.size());
    Cells absent;
    for (size_t number = 0; number < found.size(); ++number) {
      const std::optional<size_t> place = found[number];
      const std::string name = column_name(schema, number);
      if (schema.types[number].kind == ColumnKind::Ignored) {
        roles_.ids = !roles_.ids && schema.types[number].reason == "ids" ? place : roles_.ids;
      } else if (place && place == roles_.labels) {
        schema.label_column = name;
      } else if (place && name != schema.label_column) {
        columns_.push_back({number, *place});
        places[number] = *place;
        data.columns.push_back(name);
        is_used[*place] = true;
      } else if (name != schema.label_column) {
        absent.push_back(name);
      }
    }
    TORCH_CHECK(!columns_.empty(), "expected a column '", column_name(schema, 0),
                "', and it has none of the model's; use the header that the model is trained with");
    if (!absent.empty()) {
      data.report.warnings.push_back(
          fmt::format("it lacks the model's '{}', which count as gaps", fmt::join(absent, "', '")));
    }
    for (size_t place = 0; has_model && place < is_used.size(); ++place) {
      if (!is_used[place] && !roles_.ids && is_id_name(sheet_->names[place])) {
        roles_.ids = place;
      } else if (!is_used[place] && place != roles_.ids && place != roles_.labels) {
        data.report.ignored_columns.push_back(sheet_->names[place]);
      }
    }
  }

  std::optional<int64_t> state_in(Placed& column, const std::string& cell, int64_t line,
                                  DecimalMarks& marks) {
    const ColumnType& type = data.schema.types[column.number];
    const std::optional<int64_t> state = codec.state_of(column.number, cell);
    if (type.kind == ColumnKind::Number) {
      TORCH_CHECK(state, cell_place(cell, line, column.place), ", but '",
                  sheet_->names[column.place], "' holds ",
                  type.date_format.empty() ? "numbers" : "dates",
                  "; correct it, or empty it if it is a gap");
      marks.see(type.date_format.empty() ? cell : "", line, column.place);
    } else if (!state && column.unknown_cells++ == 0) {
      column.first_unknown = cell_place(cell, line, column.place);
    }
    return state;
  }

  void read_rows() {
    StateTable states(sheet_->rows, data.schema);
    DecimalMarks marks;
    std::vector<double> weights;
    int64_t row = 0;
    sheet_->for_each_row([&](const Cells& cells, int64_t line) {
      for (Placed& column : columns_) {
        const std::string& cell = cells[column.place];
        if (const auto state =
                sheet_->is_gap(cell) ? std::nullopt : state_in(column, cell, line, marks)) {
          states.set(row, column.number, *state);
        }
      }
      if (roles_.ids) {
        data.row_names.push_back(without_guard(cells[*roles_.ids]));
      }
      if (roles_.labels) {
        data.labels.push_back(as_name(cells[*roles_.labels]));
      }
      if (roles_.weights) {
        weights.push_back(weight_of(cells[*roles_.weights], line, *roles_.weights));
      }
      ++row;
    });
    codec.decimal_mark = marks.settle(sheet_->separator());
    data.rows = states.rows();
    data.weights = roles_.weights ? at::tensor(weights) : at::Tensor();
    for (const Placed& column : columns_) {
      if (column.unknown_cells > 0) {
        data.report.warnings.push_back(fmt::format(
            "{}, which training did not see in '{}'; such cells count as gaps, and it has {}",
            column.first_unknown, sheet_->names[column.place], column.unknown_cells));
      }
    }
  }

  std::unique_ptr<const Sheet> sheet_;
  Roles roles_;
  std::vector<Placed> columns_;
};

}  // namespace

std::unique_ptr<TypedFile> parse_typed_table(const Content& content, const ReadOptions& options) {
  return std::make_unique<TypedTable>(content, options);
}

std::string table_line(const Cells& cells, char separator) {
  std::string line;
  for (const std::string& cell : cells) {
    line += (separator != ',' && number_of(cell) ? cell : text_cell(cell)) + separator;
  }
  line.back() = '\n';
  // A lone empty cell would be a blank line.
  return line.size() > 1 ? line : "\"\"\n";
}

}  // namespace bndbm
