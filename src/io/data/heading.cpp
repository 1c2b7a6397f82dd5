#include "src/io/data/heading.h"

#include <set>

#include "src/io/data/cells.h"

namespace bndbm {
namespace {

bool is_word(const std::string& cell) { return spelling_of(cell).has_value(); }

class HeadingReader {
 public:
  HeadingReader(const Outline& outline, const ReadOptions& options)
      : outline_(outline), options_(options) {}

  Cells read(Records& start, ReadReport& report) {
    Records records = start;
    ReadReport passed = report;
    for (Cells cells; records.next(cells);) {
      if (filled(cells) == 0) {
        ++(cells.empty() ? passed.blank_lines : passed.empty_rows);
        continue;
      }
      if (header_.empty() ? is_header(cells, records) : is_later_header(cells)) {
        passed.title_lines += header_.empty() ? 0 : 1;
        header_ = cells;
      } else if (is_title(cells)) {
        ++passed.title_lines;
      } else {
        break;
      }
      start = records;
      report = passed;
    }
    TORCH_CHECK(!header_.empty() || too_many_names_ == 0, "its rows have ", outline_.width,
                " cells, but the header has ", too_many_names_,
                "; give each row a cell for each name");
    return outline_.names_from(header_);
  }

 private:
  [[nodiscard]] bool names_the_schema(const Cells& cells) const {
    const auto& schema = options_.schema();
    return schema && !schema->columns.empty() &&
           !std::ranges::search(cells, schema->columns).empty();
  }

  // A title may go on with a lone number, such as a year.
  [[nodiscard]] bool continues_caption(const Cells& cells) const {
    return under_caption_ && outline_.width > 1 && filled(cells) == 1 && !cells[0].empty();
  }

  [[nodiscard]] bool is_header(const Cells& cells, Records following) const {
    if (options_.header() == false || !outline_.fits_header(cells)) {
      return false;
    }
    if (names_the_schema(cells)) {
      return true;
    }
    if (outline_.is_caption(cells) || continues_caption(cells)) {
      return false;
    }
    if (options_.header() == true) {
      return cells.size() >= outline_.used;
    }
    if (std::ranges::any_of(cells, is_text)) {
      return are_names(cells);
    }
    // "t,y" names columns of numbers, and is a row above more such words.
    if (std::ranges::any_of(cells, is_word)) {
      Cells next;
      while (following.next(next) && filled(next) == 0) {
      }
      return are_names(cells) && std::ranges::none_of(next, is_word);
    }
    // ",0,1" heads an index and two columns, unless three are expected: then it is a row with a
    // gap.
    const bool has_gap = options_.width() == std::ssize(cells) && filled(cells) < cells.size();
    return are_names(cells) && !(has_gap && cells.size() <= 3);
  }

  // What looked like a header may be a title, or the names of groups of columns.
  [[nodiscard]] bool is_later_header(const Cells& cells) const {
    if (!outline_.fits_header(cells) || names_the_schema(header_)) {
      return false;
    }
    const bool is_all_text =
        std::ranges::count_if(cells, is_text) + 1 >= std::ssize(cells) &&
        std::ranges::count_if(cells, is_text) + std::ranges::count(cells, "") == std::ssize(cells);
    return names_the_schema(cells) ||
           (is_all_text && !outline_.is_caption(cells) &&
            std::set(cells.begin(), cells.end()).size() == cells.size() &&
            (filled(cells) == cells.size() || filled(header_) < filled(cells)));
  }

  bool is_title(const Cells& cells) {
    if (!header_.empty()) {
      return cells.size() < outline_.width && std::ranges::all_of(cells, is_text);
    }
    under_caption_ = outline_.is_caption(cells) || continues_caption(cells);
    if (!under_caption_ && cells.size() > outline_.width && are_names(cells)) {
      too_many_names_ = cells.size();
      return true;
    }
    return under_caption_ || (cells.size() < outline_.width && is_text(cells[0]));
  }

  const Outline& outline_;
  const ReadOptions& options_;
  Cells header_;
  bool under_caption_ = false;
  size_t too_many_names_ = 0;
};

}  // namespace

bool are_names(const Cells& cells) {
  int64_t counted = 0;
  for (const std::string& cell : cells) {
    if (!cell.empty() && !is_text(cell) && !is_word(cell) && cell != std::to_string(counted++)) {
      return false;
    }
  }
  // "0,1" alone could be either, and is taken as data.
  return counted == 0 || (std::ranges::none_of(cells, is_word) &&
                          (counted > 2 || (cells[0].empty() && counted + 1 == std::ssize(cells))));
}

bool Outline::fits_header(const Cells& cells) const {
  const bool has_stray_separator = cells.size() == width + 1 && cells.back().empty();
  return cells.size() == width || has_stray_separator ||
         (cells.size() + 1 == width && cells.size() > 1);
}

Cells Outline::names_from(const Cells& cells) const {
  Cells names = c10::fmap(cells, as_name);
  if (names.size() + 1 == width && used == width && !names.empty()) {
    names.insert(names.begin(), "");
  }
  names.resize(names.empty() ? 0 : width);
  return names;
}

bool Outline::is_caption(const Cells& cells) const {
  const size_t count = filled(cells);
  const bool is_short = count == 1 ? width > 1 : count == 2 && !cells[1].empty() && used > 3;
  // A spreadsheet's errors start with # too, but stand beside numbers.
  const bool is_comment = cells[0].starts_with("# ") ||
                          (cells[0].starts_with('#') && cells[0] != "#" && are_names(cells));
  return is_text(cells[0]) && (is_short || is_comment);
}

Outline outline_of(Records records, bool is_typed) {
  struct Tally {
    int64_t records = 0;
    size_t used = 0;
    int64_t last_line = 0;
  };
  std::map<size_t, Tally, std::greater<>> by_width;
  int64_t total = 0;
  for (Cells cells; records.next(cells);) {
    total += std::ssize(cells);
    if (is_typed || !std::ranges::all_of(cells, is_text)) {
      Tally& tally = by_width[cells.size()];
      const auto last =
          std::find_if_not(cells.rbegin(), cells.rend(), std::mem_fn(&std::string::empty));
      tally.records += last != cells.rend() ? 1 : 0;
      tally.used = std::max<size_t>(tally.used, cells.rend() - last);
      tally.last_line = cells.rend() - last > 1 ? records.line() : tally.last_line;
    }
  }
  const auto most =
      std::ranges::max_element(by_width, {}, [](const auto& one) { return one.second.records; });
  TORCH_CHECK(most != by_width.end() && most->second.records > 0,
              is_typed ? "it has no rows" : "it has no rows of numbers, or of yes and no",
              "; expected IDX, NPY or CSV data");
  return {most->first, most->second.used, most->second.last_line, total};
}

Cells read_heading(Records& records, const Outline& outline, const ReadOptions& options,
                   ReadReport& report) {
  return HeadingReader(outline, options).read(records, report);
}

}  // namespace bndbm
