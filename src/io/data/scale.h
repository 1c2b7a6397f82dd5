#pragma once

#include <bndbm/io/data.h>

namespace bndbm {

/// Divides the rows of `data`, as they came from its file, by the scale of the options or of their
/// schema. With neither, it decides one, which the data's own schema then holds.
void apply_scale(Dataset& data, bool is_array, const ReadOptions& options);

}  // namespace bndbm
