#include "src/io/data/label_file.h"

#include <set>

#include "src/io/data/columns.h"
#include "src/storage/text.h"

namespace bndbm {
namespace {

struct Entry {
  std::string label;
  std::string id;
  int64_t line;
  bool is_void;  // A blank line, or separators alone: a missing label or nothing at all.
};
using Entries = c10::ArrayRef<Entry>;

size_t usual_width(const std::vector<Cells>& lines) {
  std::map<size_t, int64_t> counts{{1, 0}};
  for (const Cells& cells : lines) {
    counts[cells.size()] += filled(cells) > 0 ? 1 : 0;
  }
  return std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; })->first;
}

// The column that a header calls the labels, or else the one beside any ids.
size_t label_place(const std::vector<Cells>& lines, size_t width, ReadReport& report) {
  std::vector<const Cells*> rows;
  size_t used = 1;
  for (const Cells& cells : lines) {
    if (cells.size() == width && filled(cells) > 0) {
      rows.push_back(&cells);
      used = std::max(used, static_cast<size_t>(
                                cells.rend() - std::find_if_not(cells.rbegin(), cells.rend(),
                                                                std::mem_fn(&std::string::empty))));
    }
  }
  for (const Cells* header : c10::ArrayRef(rows).slice(0, std::min<size_t>(rows.size(), 10))) {
    if (std::ranges::count_if(*header, is_label_name) == 1) {
      const size_t place = std::ranges::find_if(*header, is_label_name) - header->begin();
      for (size_t other = place > 0 ? 1 : 0; other < used; ++other) {
        report.ignored_columns.insert(report.ignored_columns.end(), other != place ? 1 : 0,
                                      (*header)[other]);
      }
      return place;
    }
  }
  std::set<std::string_view> ids;
  for (size_t row = 0; used > 1 && row < rows.size(); ++row) {
    ids.insert(rows[row]->front());
  }
  TORCH_CHECK(
      used == 1 || (used == 2 && (ids.size() == rows.size() || is_id_name(rows[0]->front()))),
      "expected one column of labels, after one of distinct ids at most, got ", used,
      " columns; name the right one 'label' in a header");
  return used - 1;
}

std::vector<Entry> entries_of(std::string_view text, ReadReport& report) {
  std::vector<Cells> lines;
  std::vector<int64_t> numbers;
  Records records(text);
  for (Cells cells; records.next(cells);) {
    lines.push_back(cells);
    numbers.push_back(records.line());
  }
  const size_t width = usual_width(lines);
  const size_t place = label_place(lines, width, report);
  std::vector<Entry> entries;
  int64_t last_row = 0;
  int64_t misfit = 0;
  for (size_t index = 0; index < lines.size(); ++index) {
    const Cells& cells = lines[index];
    if (filled(cells) == 0) {
      const bool is_quoted = cells.size() == 1 && width == 1;
      entries.push_back({"", "", numbers[index], !is_quoted});
    } else if (cells.size() == width) {
      TORCH_CHECK(misfit == 0, "line ", misfit, " does not have the ", width,
                  " cells of the others; put a label with a separator in quotes");
      entries.push_back(
          {as_name(cells[place]), place > 0 ? without_guard(cells[0]) : "", numbers[index], false});
      last_row = numbers[index];
    } else {
      ++(last_row > 0 ? report.footer_lines : report.title_lines);
      misfit = last_row > 0 && misfit == 0 ? numbers[index] : misfit;
    }
  }
  return entries;
}

class LabelFinder {
 public:
  LabelFinder(Entries all, int64_t count, std::optional<bool> has_header)
      : count_(count), has_header_(has_header) {
    for (const Entry& entry : all) {
      ++occurrences_[entry.label];
    }
  }

  // Whether all but the last `count` entries are titles and a header, and the next one is neither.
  [[nodiscard]] bool fits(Entries entries, bool first_may_be_rare = false) const {
    const int64_t extra = std::ssize(entries) - count_;
    if (extra < (has_header_ == true ? 1 : 0)) {
      return false;
    }
    for (int64_t index = 0; index < extra; ++index) {
      const Entry& entry = entries[index];
      // pandas writes a 0 above an unnamed column.
      const bool is_header =
          index + 1 == extra && (has_header_ == true || (entry.label == "0" && entry.id.empty() &&
                                                         !entries.back().id.empty()));
      if (!entry.label.empty() && !is_header && !is_unique_text(entry)) {
        return false;
      }
    }
    return has_header_.has_value() || count_ == 0 ||
           !is_likely_header(entries.slice(extra), first_may_be_rare && extra > 0);
  }

  [[nodiscard]] bool is_unique_text(const Entry& entry) const {
    return occurrences_.at(entry.label) == 1 && !finite_number(entry.label) &&
           !is_missing(entry.label);
  }

  // Whether the first of some labels stands out as no class does.
  [[nodiscard]] bool is_likely_header(Entries labels, bool may_be_rare) const {
    constexpr size_t kFewestToJudge = 10;
    const Entries rest = labels.slice(1);
    const auto is_number = [](const Entry& one) {
      return finite_number(one.label) || is_missing(one.label);
    };
    return is_unique_text(labels[0]) && !rest.empty() &&
           (is_label_name(labels[0].label) || std::ranges::all_of(rest, is_number) ||
            (!may_be_rare && rest.size() >= kFewestToJudge &&
             std::ranges::none_of(rest, [this](const Entry& one) { return is_unique_text(one); })));
  }

 private:
  int64_t count_;
  std::optional<bool> has_header_;
  std::unordered_map<std::string, int64_t> occurrences_;
};

}  // namespace

LabelFile parse_label_file(std::string_view text, int64_t count, std::optional<bool> has_header) {
  LabelFile file;
  ReadReport& report = file.labels.report;
  std::vector<Entry> all = entries_of(text, report);
  for (; !all.empty() && all.back().is_void; all.pop_back()) {
    ++report.blank_lines;
  }
  std::vector<Entry> solid = all;
  std::erase_if(solid, std::mem_fn(&Entry::is_void));

  // A spreadsheet saves an empty cell of a lone column as a blank line.
  const LabelFinder finder(all, count, has_header);
  const bool blanks_are_gaps = all.size() > solid.size() && !finder.fits(solid) && finder.fits(all);
  const Entries entries = blanks_are_gaps ? all : solid;
  report.blank_lines += std::ssize(all) - std::ssize(entries);
  const bool fits = finder.fits(entries, /*first_may_be_rare=*/true);
  int64_t extra = fits ? std::ssize(entries) - count : 0;
  if (std::ssize(entries) == count && count > 0) {
    extra = has_header == true ? 1 : 0;
    const Entry& first = entries[0];
    const bool blanks_may_be_gaps =
        !blanks_are_gaps && all.size() > solid.size() && all.front().line == first.line;
    TORCH_CHECK(has_header || (fits && !(blanks_may_be_gaps && finder.is_unique_text(first))),
                "line ", first.line, ", '", first.label.substr(0, 40),
                "', may be a header, and then a label is missing; write NA for a row that has "
                "none, and pass --label-header or --no-label-header");
  }
  const auto is_heading = [](const Entry& one) { return !one.is_void; };
  const int64_t headings = std::ranges::count_if(entries.slice(0, extra), is_heading);
  report.title_lines += std::max<int64_t>(headings - (has_header == false ? 0 : 1), 0);
  report.blank_lines += extra - headings;
  for (const Entry& entry : entries.slice(extra)) {
    file.labels.names.push_back(entry.label);
    file.ids.push_back(entry.id);
  }
  return file;
}

}  // namespace bndbm
