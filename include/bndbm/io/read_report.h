#pragma once

#include <bndbm/export.h>

#include <cstdint>
#include <string>
#include <vector>

namespace bndbm {

/// All of a file that did not become a value or a label, and any doubt about how it was read.
struct BNDBM_API ReadReport {
  std::string file;
  int64_t title_lines = 0;      ///< Text above the table, besides its header.
  int64_t footer_lines = 0;     ///< Text below it.
  int64_t blank_lines = 0;      ///< With no cells.
  int64_t empty_rows = 0;       ///< Of separators alone, where they are no rows of gaps.
  int64_t unlabelled_rows = 0;  ///< Rows that were read, but have no label.
  std::vector<std::string> ignored_columns = {};
  std::vector<std::string> warnings = {};
  int64_t stray_files = 0;  ///< In a folder of pictures: the other files, and all that is hidden.

  [[nodiscard]] bool skipped_any() const;
  /// A sentence on what was skipped, if anything was, and the warnings, each with the file's name.
  [[nodiscard]] std::vector<std::string> messages() const;
};

}  // namespace bndbm
