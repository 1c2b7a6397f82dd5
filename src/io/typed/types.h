#pragma once

#include "src/io/data/columns.h"
#include "src/io/typed/sheet.h"

namespace bndbm {

/// A type for each of the sheet's columns: that which the options give, or else its cells suggest.
Schema typed_schema(const Sheet& sheet, const Roles& named, const ReadOptions& options,
                    ReadReport& report);

}  // namespace bndbm
