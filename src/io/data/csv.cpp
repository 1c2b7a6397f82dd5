#include "src/io/data/csv.h"

#include <ATen/ATen.h>

#include "src/io/data/cells.h"
#include "src/io/data/records.h"
#include "src/storage/file.h"

namespace bndbm {
namespace {

// Names are text. They may also be the numbers that pandas gives to unnamed columns: 0, 1, 2...
bool is_header(const Cells& cells) {
  int64_t counted = 0;
  for (const std::string& cell : cells) {
    if (!cell.empty() && !is_text(cell) && cell != std::to_string(counted++)) {
      return false;
    }
  }
  // "0,1" alone could be either, and is taken as data.
  return counted == 0 || counted > 2 || (cells[0].empty() && counted + 1 == std::ssize(cells));
}

int64_t filled(const Cells& cells) {
  return std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
}

// A title is a comment, or one cell of text above a wider table.
bool is_title(const Cells& cells, size_t width) {
  // A spreadsheet's errors start with # too, but stand beside numbers.
  const bool is_comment =
      cells[0].starts_with("# ") || (cells[0].starts_with('#') && is_header(cells));
  return is_text(cells[0]) && ((filled(cells) == 1 && width > 1) || is_comment);
}

bool is_index_name(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower.empty() || lower == "unnamed: 0" || lower == "index" || lower == "id";
}

struct Outline {
  size_t width = 0;                 // Of the last record.
  bool ends_with_separator = true;  // Whether every record of that width has an empty last cell.
  int64_t cells = 0;
};

Outline outline_of(std::string_view text) {
  Records records(text);
  Outline outline;
  for (Cells cells; records.next(cells);) {
    outline = {
        cells.size(),
        cells.back().empty() && (outline.ends_with_separator || cells.size() != outline.width),
        outline.cells + std::ssize(cells)};
  }
  return outline;
}

// Reads past titles and the header. Returns the header, if any, and leaves the first row in
// `cells`.
Cells read_header(Records& records, size_t width, const ReadOptions& options, Cells& cells) {
  Cells header;
  bool under_title = false;
  while (records.next(cells)) {
    // A title may go on with a lone number, such as a year.
    under_title = is_title(cells, width) || (under_title && width > 1 && filled(cells) == 1);
    if (under_title) {
      continue;
    }
    const bool has_header = header.size() == width || (width > 1 && header.size() + 1 == width);
    // ",0,1" heads an index and two columns, unless three are expected: then it is a row with a
    // gap.
    const bool has_gaps = width <= 3 && options.width() == std::ssize(cells) &&
                          std::ranges::none_of(cells, is_text) && filled(cells) < std::ssize(cells);
    if (is_header(cells) && !has_gaps && (!has_header || std::ranges::all_of(cells, is_text))) {
      header = cells;
      continue;
    }
    // R's write.table gives the column of row names no header cell.
    if (!header.empty() && header.size() + 1 == cells.size()) {
      header.insert(cells.back().empty() ? header.end() : header.begin(), "");
    }
    TORCH_CHECK(header.size() <= cells.size(), "line ", records.line(), " has ", cells.size(),
                " cells, but the header has ", header.size(),
                "; give each row a cell for each name");
    return header.size() == cells.size() ? c10::fmap(header, as_name) : Cells();
  }
  TORCH_CHECK(false, "it has no rows of numbers; expected IDX, NPY or CSV data");
}

size_t find_column(const Cells& header, const std::string& name) {
  TORCH_CHECK(!header.empty(), "it has no header in which to find the label column '", name, "'");
  auto found = std::ranges::find(header, name);
  if (found == header.end()) {
    found = std::ranges::find(header, lower_case(name), lower_case);
  }
  TORCH_CHECK(found != header.end(), "it has no column '", name, "'; its header starts with ",
              c10::ArrayRef(header).slice(0, std::min<size_t>(header.size(), 8)));
  return found - header.begin();
}

// The place of each kind of column. One that is absent has the table's width.
struct Roles {
  size_t index;
  size_t label;
  std::vector<size_t> values;
};

Roles roles_of(const Cells& header, size_t width, const Outline& outline,
               const ReadOptions& options) {
  Roles roles{
      width, options.label_column() ? find_column(header, *options.label_column()) : width, {}};
  roles.index = !header.empty() && is_index_name(header[0]) && roles.label != 0 ? 0 : width;
  for (size_t column = 0; column < width; ++column) {
    if (column != roles.label && column != roles.index) {
      roles.values.push_back(column);
    }
  }
  const bool is_stray =
      outline.ends_with_separator && roles.label + 1 != width &&
      (header.empty() ? options.width() != std::ssize(roles.values) : header.back().empty());
  if (is_stray && !roles.values.empty()) {
    roles.values.pop_back();
  }
  TORCH_CHECK(!roles.values.empty(), "it has no columns of values");
  return roles;
}

}  // namespace

Dataset parse_csv(std::string_view text, const ReadOptions& options) {
  Records records(text);
  Cells cells;
  const Outline outline = outline_of(text);
  const Cells header = read_header(records, outline.width, options, cells);
  const size_t width = cells.size();
  const Roles roles = roles_of(header, width, outline, options);

  Dataset table;
  if (!header.empty()) {
    table.columns = c10::fmap(roles.values, [&](size_t column) { return header[column]; });
    table.index_name = roles.index < width ? header[roles.index] : "";
  }
  Values values(outline.cells, records.separator());
  do {
    TORCH_CHECK(cells.size() == width, "line ", records.line(), " has ", cells.size(),
                " cells, but the first row has ", width,
                "; is the file cut off, or that line a note?");
    for (const size_t column : roles.values) {
      values.add(cells[column], records.line(), column);
    }
    if (roles.label < width) {
      table.labels.push_back(as_name(cells[roles.label]));
    }
    if (roles.index < width) {
      table.row_names.push_back(without_guard(cells[roles.index]));
    }
  } while (records.next(cells));
  table.scale = options.scale().value_or(1);
  table.rows = Rows(values.finish().view({-1, std::ssize(roles.values)}), table.scale);
  return table;
}

std::vector<std::string> parse_csv_labels(std::string_view text, int64_t count) {
  const size_t width = outline_of(text).width;
  TORCH_CHECK(width <= 2, "expected one column of labels, after an index at most, got ", width);
  Records records(text);
  std::vector<std::string> labels;
  for (Cells cells; records.next(cells);) {
    labels.push_back(cells.back());
  }
  // Only the count tells a title or a header from a label. Neither comes again as a label, except
  // for the 0 that pandas writes above an unnamed column.
  const int64_t extra = std::ssize(labels) - count;
  const auto is_heading = [&](const std::string& cell) {
    return std::ranges::count(labels, cell) == 1 && (cell.empty() || is_text(cell));
  };
  if (extra > 0 && (std::all_of(labels.begin(), labels.begin() + extra, is_heading) ||
                    (extra == 1 && labels[0] == "0" && width == 2))) {
    labels.erase(labels.begin(), labels.begin() + extra);
  }
  return c10::fmap(labels, as_name);
}

}  // namespace bndbm
