#include "src/io/csv.h"

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "src/io/file.h"
#include "src/io/records.h"

namespace bndbm {
namespace {

// A cell's value: NaN if it is missing, and nothing if it is text.
std::optional<float> value_of(const std::string& cell) {
  double value = 0;
  const char* end = cell.data() + cell.size();
  const auto parsed = std::from_chars(cell.data() + (cell.starts_with('+') ? 1 : 0), end, value);
  if (parsed.ec == std::errc() && parsed.ptr == end) {
    return static_cast<float>(value);
  }
  if (const size_t comma = cell.find(','); comma != std::string::npos) {
    return cell.find_first_of(".,", comma + 1) == std::string::npos
               ? value_of(std::string(cell).replace(comma, 1, "."))
               : std::nullopt;
  }
  const std::string word = lower_case(cell);
  if (word == "true" || word == "false") {
    return word == "true" ? 1 : 0;
  }
  if (word.empty() || word == "na" || word == "n/a" || word == "#n/a" || word == "null" ||
      word == "?") {
    return NAN;
  }
  return std::nullopt;
}

bool is_text(const std::string& cell) { return !value_of(cell); }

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
};

Outline outline_of(std::string_view text) {
  Records records(text);
  Outline outline;
  for (Cells cells; records.next(cells);) {
    outline = {cells.size(), cells.back().empty() &&
                                 (outline.ends_with_separator || cells.size() != outline.width)};
  }
  return outline;
}

// Reads past titles and the header. Returns the header, if any, and leaves the first row in
// `cells`.
Cells read_header(Records& records, size_t width, Cells& cells) {
  Cells header;
  bool under_title = false;
  while (records.next(cells)) {
    // A title may go on with a lone number, such as a year.
    under_title = is_title(cells, width) || (under_title && width > 1 && filled(cells) == 1);
    if (under_title) {
      continue;
    }
    const bool has_header = header.size() == width || (width > 1 && header.size() + 1 == width);
    if (is_header(cells) && (!has_header || std::ranges::all_of(cells, is_text))) {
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
    return header.size() == cells.size() ? header : Cells();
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

}  // namespace

Dataset parse_csv(std::string_view text, const std::optional<std::string>& label_column) {
  Records records(text);
  Cells cells;
  const Outline outline = outline_of(text);
  const Cells header = read_header(records, outline.width, cells);
  const size_t width = cells.size();
  const size_t label = label_column ? find_column(header, *label_column) : width;

  Dataset table;
  std::vector<size_t> kept;
  for (size_t column = 0; column < width; ++column) {
    const bool is_index = column == 0 && !header.empty() && is_index_name(header[0]);
    const bool is_trailing = column + 1 == width && outline.ends_with_separator;
    if (column != label && !is_index && !is_trailing) {
      kept.push_back(column);
      if (!header.empty()) {
        table.columns.push_back(header[column]);
      }
    }
  }
  TORCH_CHECK(!kept.empty(), "it has no columns of values");

  std::vector<float> values;
  do {
    TORCH_CHECK(cells.size() == width, "line ", records.line(), " has ", cells.size(),
                " cells, but the first row has ", width,
                "; is the file cut off, or that line a note?");
    for (const size_t column : kept) {
      const std::optional<float> value = value_of(cells[column]);
      TORCH_CHECK(
          value, "line ", records.line(), ", column ", column + 1, " holds '",
          cells[column].substr(0, 40),
          "', which is not a number; correct it, or name a column of labels with --label-column");
      values.push_back(*value);
    }
    if (label < width) {
      table.labels.push_back(cells[label]);
    }
  } while (records.next(cells));
  table.rows =
      at::from_blob(values.data(), {std::ssize(values)}).view({-1, std::ssize(kept)}).clone();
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
  return labels;
}

std::string format_csv(const at::Tensor& rows, const std::vector<std::string>& columns,
                       const std::vector<std::string>& labels) {
  const at::Tensor values = rows.to(at::kCPU, at::kFloat).contiguous();
  std::string text;
  if (!columns.empty()) {
    text = fmt::format("{}\n", fmt::join(c10::fmap(columns, text_cell), ","));
  }
  for (int64_t row = 0; row < values.size(0); ++row) {
    const float* first = values.const_data_ptr<float>() + row * values.size(1);
    fmt::format_to(std::back_inserter(text), "{}{}\n",
                   labels.empty() ? "" : text_cell(labels[row]) + ",",
                   fmt::join(first, first + values.size(1), ","));
  }
  return text;
}

}  // namespace bndbm
