// The rows of a table below its header, and the account of all other lines there.
#pragma once

#include <bndbm/io/read_report.h>

#include <functional>

#include "src/io/data/records.h"

namespace bndbm {

/// What a table's rows become.
class RowReader {
 public:
  virtual ~RowReader() = default;

  /// Whether a record that has some text is a remark, such as a footer, and no row.
  [[nodiscard]] virtual bool is_remark(const Cells& cells) const = 0;
  virtual void add(const Cells& cells, int64_t line) = 0;
  [[nodiscard]] virtual bool has_gaps() const = 0;
  /// Forgets all rows.
  virtual void restart() = 0;
};

/// Gives `reader` each row of `width` cells, and counts the other lines in `report`. Separators
/// alone are a row of gaps if a row follows and the table has other gaps. Remarks may only follow
/// the last row.
void read_body(const Records& start, size_t width, RowReader& reader, ReadReport& report);

/// Warns if the last row, which has this `name`, may sum the others.
void doubt_last_row(const std::string& name, ReadReport& report);

}  // namespace bndbm
