#include "src/io/data/body.h"

#include <c10/util/Exception.h>

#include <algorithm>

namespace bndbm {
namespace {

struct BodyLines {
  int64_t first_empty_row = 0;
  int64_t last_row = 0;
};

BodyLines read_once(Records records, size_t width, int64_t keep_empty_above, RowReader& reader,
                    ReadReport& report) {
  BodyLines lines;
  std::string remark;
  for (Cells cells; records.next(cells);) {
    const int64_t line = records.line();
    const bool is_empty = std::ranges::all_of(cells, &std::string::empty);
    if (cells.empty()) {
      ++report.blank_lines;
    } else if (is_empty && (line >= keep_empty_above || cells.size() != width)) {
      ++report.empty_rows;
      lines.first_empty_row = lines.first_empty_row > 0 ? lines.first_empty_row : line;
    } else if (!is_empty && reader.is_remark(cells)) {
      ++report.footer_lines;
      remark =
          remark.empty() ? c10::str("line ", line, ", '", cells[0].substr(0, 40), "',") : remark;
    } else {
      TORCH_CHECK(remark.empty(), remark,
                  " is no row, yet rows follow it; correct it, or keep one table in a file");
      TORCH_CHECK(cells.size() == width, "line ", line, " has ", cells.size(),
                  " cells, but the table has ", width,
                  "; is the file cut off, or that line a note?");
      reader.add(cells, line);
      lines.last_row = line;
    }
  }
  return lines;
}

}  // namespace

void read_body(const Records& start, size_t width, RowReader& reader, ReadReport& report) {
  const ReadReport before = report;
  const BodyLines lines = read_once(start, width, 0, reader, report);
  TORCH_CHECK(lines.last_row > 0, "it has no rows below its header");
  if (lines.first_empty_row > 0 && lines.first_empty_row < lines.last_row && reader.has_gaps()) {
    report = before;
    reader.restart();
    read_once(start, width, lines.last_row, reader, report);
  }
}

void doubt_last_row(const std::string& name, ReadReport& report) {
  if (const std::string word = lower_case(name); word == "total" || word == "sum") {
    report.warnings.push_back("its last row, '" + name +
                              "', is taken as data; if it sums the others, remove it");
  }
}

}  // namespace bndbm
