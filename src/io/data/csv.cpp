#include <ATen/ATen.h>

#include "src/io/data/body.h"
#include "src/io/data/cells.h"
#include "src/io/data/columns.h"
#include "src/io/data/table.h"
#include "src/io/data/weights.h"
#include "src/nn/input.h"
#include "src/storage/text.h"

namespace bndbm {
namespace {

class ValueReader final : public RowReader {
 public:
  ValueReader(const Outline& outline, const Roles& roles, char separator, bool has_header,
              Reading reading)
      : outline_(outline),
        roles_(roles),
        separator_(separator),
        has_header_(has_header),
        reading_(reading),
        starts_with_value_(std::ranges::count(roles.values, 0U) > 0),
        values_(outline.cells, separator) {}

  // A row of full width is data, unless all that it has is text where a value belongs.
  bool is_remark(const Cells& cells) const override {
    if (cells.size() == outline_.width) {
      return starts_with_value_ && cells.size() > 1 && is_text(cells[0]) && filled(cells) == 1;
    }
    return static_cast<size_t>(std::ranges::count_if(cells, is_text)) == filled(cells);
  }

  void add(const Cells& cells, int64_t line) override {
    for (size_t index = 0; index < roles_.values.size(); ++index) {
      const size_t column = roles_.values[index];
      const std::string& cell = cells[column];
      TORCH_CHECK(values_.add(cell, line, column), cell_place(cell, line, column),
                  ", which is not a number, yes or no; correct it",
                  rows_ == 0 && !has_header_
                      ? ", or pass --header if that line names the columns"
                      : ", or name its column with --label-column or --id-column");
      TORCH_CHECK(reading_ != Reading::Trial || values_.last() <= 1 + kRoundingOfAValue,
                  "a column needs a type");
      if (cell[0] >= 'A' && !spellings.contains(static_cast<int64_t>(index))) {
        if (const auto spelling = spelling_of(cell)) {
          spellings[static_cast<int64_t>(index)] = *spelling;
        }
      }
    }
    if (roles_.labels) {
      text[*roles_.labels].push_back(as_name(cells[*roles_.labels]));
    }
    if (roles_.weights) {
      weights.push_back(weight_of(cells[*roles_.weights], line, *roles_.weights));
    }
    if (roles_.ids && roles_.ids != roles_.labels) {
      text[*roles_.ids].push_back(without_guard(cells[*roles_.ids]));
    }
    for (size_t index = 0; reading_ == Reading::WithText && index < roles_.ignored.size();
         ++index) {
      text[roles_.ignored[index]].push_back(without_guard(cells[roles_.ignored[index]]));
    }
    ++rows_;
  }

  bool has_gaps() const override { return values_.has_gaps(); }

  void restart() override {
    values_ = Values(outline_.cells, separator_);
    text.clear();
    weights.clear();
    rows_ = 0;
  }

  [[nodiscard]] at::Tensor values() const { return values_.finish().view({rows_, -1}); }

  std::map<size_t, Cells> text;
  std::vector<double> weights;
  decltype(Schema::spellings) spellings;

 private:
  const Outline& outline_;
  const Roles& roles_;
  char separator_;
  bool has_header_;
  Reading reading_;
  bool starts_with_value_;
  Values values_;
  int64_t rows_ = 0;
};

}  // namespace

Table parse_csv(const Bytes& file, const ReadOptions& options, Reading reading) {
  Records records(file);
  const Outline outline = outline_of(records);
  Table table;
  Dataset& data = table.data;
  table.header = read_heading(records, outline, options, data.report);
  const Roles roles = roles_of(table.header, outline, options);
  ValueReader reader(outline, roles, records.separator(), !table.header.empty(), reading);
  read_body(records, outline.width, reader, data.report);

  data.rows = reader.values();
  data.schema.spellings = reader.spellings;
  if (roles.weights) {
    data.weights = at::tensor(reader.weights);
  }
  if (reading == Reading::WithText) {
    table.text = reader.text;
  }
  if (roles.labels) {
    data.labels = reader.text[*roles.labels];
  }
  if (roles.ids) {
    data.row_names = std::move(reader.text[*roles.ids]);
    doubt_last_row(data.row_names.back(), data.report);
  }
  name_columns(table, roles, options);
  return table;
}

}  // namespace bndbm
