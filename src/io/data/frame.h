// Tables in memory.
#pragma once

#include "src/io/data/table.h"

namespace bndbm {

/// Throws unless the frame has columns and rows, and all columns are equally long.
void check_frame(const Frame& frame);

/// The names of its columns, or none if all are empty.
Cells header_of(const Frame& frame);

/// So many of a column's cells from the row `first`, as text. A gap is empty.
Cells cells_of(const Column& column, int64_t first, int64_t count);
inline Cells cells_of(const Column& column) { return cells_of(column, 0, column.size()); }

/// As `parse_csv`, for a frame.
Table parse_frame(const Frame& frame, const ReadOptions& options, Reading reading);

}  // namespace bndbm
