#pragma once

#include <bndbm/io/data.h>

namespace bndbm {

/// Whether the source is read by the types of the options' schema. A tensor never is: it holds
/// units.
bool is_typed(const Source& source, const ReadOptions& options);

/// `read_data` of any source.
Dataset read_source(const Source& source, const ReadOptions& options);

}  // namespace bndbm
