// What stands above the rows of a typed table, whose cells are text as a header's are.
#pragma once

#include "src/io/data/heading.h"

namespace bndbm {

/// As `read_heading`. Throws if the first row could be a header as well as data.
Cells read_typed_heading(Records& records, const Outline& outline, const ReadOptions& options,
                         ReadReport& report);

}  // namespace bndbm
