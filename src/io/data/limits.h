// What a data file may hold, checked before its content is kept.
#pragma once

#include "src/storage/file.h"

namespace bndbm {

/// Refuses an array that breaks its header's promise or is too large, and text that is not UTF-8,
/// is too large or has too long a line.
Inspector data_limits();

}  // namespace bndbm
