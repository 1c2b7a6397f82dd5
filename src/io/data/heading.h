// What stands above the rows of a table of numbers: titles, and a header.
#pragma once

#include <bndbm/io/data.h>

#include "src/io/data/records.h"

namespace bndbm {

/// What most records that hold a value look like.
struct Outline {
  size_t width = 0;
  size_t used = 0;    ///< The cells up to the last that any of them fills.
  int64_t cells = 0;  ///< In the whole file.
};

Outline outline_of(Records records);

/// Moves `records` past titles, which it counts, and the header. Returns a name for each column, or
/// none.
Cells read_heading(Records& records, const Outline& outline, const ReadOptions& options,
                   ReadReport& report);

}  // namespace bndbm
