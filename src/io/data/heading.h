// What stands above the rows of a table of numbers: titles, and a header.
#pragma once

#include <bndbm/io/data.h>

#include "src/io/data/records.h"

namespace bndbm {

/// What most of a table's rows look like.
struct Outline {
  size_t width = 0;
  size_t used = 0;        ///< The cells up to the last that any of them fills.
  int64_t last_line = 0;  ///< Of the last one that fills more than its first cell.
  int64_t cells = 0;      ///< In the whole file.

  /// Whether `cells` are as many as a header has. R gives the column of row names no header cell.
  [[nodiscard]] bool fits_header(const Cells& cells) const;
  /// A name for each column from such `cells`, or none from none.
  [[nodiscard]] Cells names_from(const Cells& cells) const;
  /// Whether `cells` are text that leaves most columns empty, or a comment.
  [[nodiscard]] bool is_caption(const Cells& cells) const;
};

/// Unless the table `is_typed`, a record of text alone is no row.
Outline outline_of(Records records, bool is_typed = false);

/// Names are text. They may also be the numbers that pandas gives to unnamed columns: 0, 1, 2...
bool are_names(const Cells& cells);

/// Moves `records` past titles, which it counts, and the header. Returns a name for each column, or
/// none.
Cells read_heading(Records& records, const Outline& outline, const ReadOptions& options,
                   ReadReport& report);

}  // namespace bndbm
