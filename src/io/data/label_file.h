// Labels in delimited text. They are text as a header is, so only their count tells the two apart.
#pragma once

#include <bndbm/io/data.h>

#include "src/io/data/records.h"

namespace bndbm {

struct LabelFile {
  Labels labels;
  Cells ids = {};  ///< The column before the labels, if there is one.
};

/// Finds `count` labels if it can, and otherwise returns all lines.
LabelFile parse_label_file(std::string_view text, int64_t count, std::optional<bool> has_header);

}  // namespace bndbm
