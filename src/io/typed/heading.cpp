#include "src/io/typed/heading.h"

#include "src/io/data/cells.h"
#include "src/io/typed/notation.h"

namespace bndbm {
namespace {

// What the cells of a record say, each by how it fits the column below it.
struct Votes {
  int64_t text_above_numbers = 0;
  int64_t unlike = 0;
  int64_t alike = 0;
};

std::optional<double> number_or_date(const std::string& cell) {
  const std::optional<Date> date = date_of(cell);
  return date ? date->seconds : finite_number_of(cell);
}

void vote(const std::string& cell, const Cells& below, Votes& votes) {
  std::vector<double> values;
  std::unordered_map<std::string, int64_t> counts;
  for (const std::string& other : below) {
    if (const std::optional<double> value = number_or_date(other)) {
      values.push_back(*value);
    }
    ++counts[lower_case(other)];
  }
  const int64_t lone =
      std::ranges::count_if(counts, [](const auto& one) { return one.second == 1; });
  const bool are_numbers = 10 * values.size() >= 9 * below.size();
  if (const std::optional<double> value = number_or_date(cell); value && are_numbers) {
    const auto [least, most] = std::ranges::minmax(values);
    const double reach = 3 * (most - least);
    ++(below.size() >= 10 && (*value < least - reach || *value > most + reach) ? votes.unlike
                                                                               : votes.alike);
  } else if (are_numbers && !is_missing(cell)) {
    ++votes.text_above_numbers;
  } else if (is_missing(cell) || counts.contains(lower_case(cell))) {
    ++votes.alike;
  } else if (4 * lone < std::ssize(below)) {
    ++votes.unlike;
  }
}

Votes votes_on(const Cells& cells, Records following, size_t width) {
  constexpr size_t kCellsLookedAt = 100'000;
  std::vector<Cells> columns(width);
  Cells row;
  for (size_t rows = 0; (rows < 20 || rows * width < kCellsLookedAt) && following.next(row);
       ++rows) {
    for (size_t column = 0; row.size() == width && column < width; ++column) {
      columns[column].insert(columns[column].end(), is_missing(row[column]) ? 0 : 1, row[column]);
    }
  }
  Votes votes;
  for (size_t column = 0; column < std::min(width, cells.size()); ++column) {
    if (!cells[column].empty() && !columns[column].empty()) {
      vote(cells[column], columns[column], votes);
    }
  }
  return votes;
}

// Whether the last three cells are evenly spaced whole numbers, as years are.
bool counts_up(const Cells& cells) {
  const auto value = [&](size_t back) {
    return finite_number(cells[cells.size() - back]).value_or(NAN);
  };
  return cells.size() > 3 && value(1) > value(2) && value(1) - value(2) == value(2) - value(3) &&
         value(3) >= 1900 && value(1) <= 2200;
}

bool is_header(const Cells& cells, const Records& following, const Outline& outline) {
  const bool has_text = std::ranges::any_of(cells, is_text);
  if (cells.size() != outline.width ||
      (!has_text && are_names(cells) && filled(cells) > 2 && finite_number(cells.back()))) {
    return are_names(cells);
  }
  const Votes votes = votes_on(cells, following, outline.width);
  const int64_t unlike = votes.text_above_numbers + votes.unlike;
  if (unlike >= 3 * votes.alike && (has_text || votes.text_above_numbers > 0)) {
    return true;
  }
  const bool are_all_text = std::ranges::all_of(cells, is_text);
  if (are_all_text && votes.text_above_numbers > 0) {
    return true;
  }
  TORCH_CHECK(votes.text_above_numbers == 0 && 3 * unlike <= votes.alike && !counts_up(cells),
              "line ", following.line(), " may be a header or a row; pass --header or --no-header");
  return false;
}

// More than half of the cells, or of the schema's names, are the others.
bool names_the_schema(const Cells& cells, const ReadOptions& options) {
  const Cells names = options.schema() ? options.schema()->columns : Cells();
  const NameIndex index(names);
  const auto known = static_cast<size_t>(std::ranges::count_if(cells, [&](const std::string& cell) {
    return !cell.empty() && index.find(without_guard(cell));
  }));
  return known > 0 && 2 * known > std::min(cells.size(), names.size());
}

// Names of groups of columns leave cells empty, as a padded title does.
bool may_stand_above_header(const Cells& cells, const Outline& outline) {
  const auto empty = static_cast<size_t>(
      std::ranges::count(c10::ArrayRef(cells).slice(0, std::min(cells.size(), outline.used)), ""));
  return empty > (cells[0].empty() ? 1U : 0U) || outline.is_caption(cells);
}

}  // namespace

Cells read_typed_heading(Records& records, const Outline& outline, const ReadOptions& options,
                         ReadReport& report) {
  constexpr int64_t kMostTitles = 100;
  Records rest = records;
  ReadReport passed = report;
  bool may_be_rows = false;
  for (Cells cells; passed.title_lines < kMostTitles && rest.next(cells);) {
    const bool fits = outline.fits_header(cells) && options.header() != false;
    if (filled(cells) == 0) {
      ++(cells.empty() ? passed.blank_lines : passed.empty_rows);
    } else if (fits && (names_the_schema(cells, options) ||
                        (!may_stand_above_header(cells, outline) &&
                         (options.header() == true || is_header(cells, rest, outline))))) {
      records = rest;
      report = passed;
      return outline.names_from(cells);
    } else if (cells.size() != outline.width || may_stand_above_header(cells, outline)) {
      TORCH_CHECK(cells.size() <= outline.width || outline.is_caption(cells) ||
                      filled(cells) < cells.size() || outline.width < 3,
                  "its rows have ", outline.width, " cells, but line ", rest.line(), " has ",
                  cells.size(), "; give each row a cell for each name");
      ++passed.title_lines;
    } else {
      break;
    }
    // With no header below it, a full line is a row, unless it is one piece of text that no model
    // reads.
    const bool is_title = filled(cells) == 1 && is_text(cells[0]) && !options.schema();
    may_be_rows |= cells.size() == outline.width && !is_title;
    if (!may_be_rows) {
      records = rest;
      report = passed;
    }
  }
  TORCH_CHECK(options.header() != true, "it has no line that names its ", outline.width,
              " columns; leave out --header");
  return {};
}

}  // namespace bndbm
