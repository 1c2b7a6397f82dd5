// Delimited text as rows of cells, before any cell has a meaning.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "src/storage/file.h"

namespace bndbm {

using Cells = std::vector<std::string>;

class Records {
 public:
  /// Finds the separator: a tab, semicolon, comma, bar or run of spaces.
  explicit Records(std::string_view text);
  /// What has been read of a mapped `file` does not stay in memory.
  explicit Records(const Bytes& file);

  /// Reads the next record, unquoted and trimmed. A blank line has no cells. Returns false at the
  /// end.
  bool next(Cells& cells);

  /// The line on which the last record began, counted from 1.
  [[nodiscard]] int64_t line() const { return record_line_; }

  [[nodiscard]] char separator() const { return separator_; }

 private:
  bool read_cell(std::string& cell);
  void read_quoted(std::string& cell);

  std::string_view rest_;
  const char* resident_ = nullptr;  // Of a mapped file, where the pages in memory begin.
  char separator_;
  int64_t next_line_ = 1;
  int64_t record_line_ = 0;
};

/// The count of cells that are not empty.
size_t filled(const Cells& cells);

/// `text` as a CSV cell that a spreadsheet shows as it is, and never runs as a formula.
std::string text_cell(std::string_view text);

/// `cell` without the apostrophe that `text_cell` puts before a formula.
std::string without_guard(const std::string& cell);

/// The same, for text that a model will store. Throws unless it is UTF-8.
std::string as_name(const std::string& cell);

std::string_view without_byte_order_mark(std::string_view text);

}  // namespace bndbm
