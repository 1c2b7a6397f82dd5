// The header and the rows of a typed table, in a file or in memory. They are read several times.
#pragma once

#include "src/io/data/table.h"

namespace bndbm {

class Sheet {
 public:
  using Visit = std::function<void(const Cells& cells, int64_t line)>;

  virtual ~Sheet() = default;

  /// A row has a cell for each of the `names`, and perhaps empty ones after those.
  virtual void for_each_row(const Visit& visit) const = 0;

  [[nodiscard]] virtual bool is_gap(const std::string& cell) const = 0;
  [[nodiscard]] virtual char separator() const = 0;

  Cells header;  ///< Empty if there is none.
  Cells names;   ///< The header, or else numbers from 1.
  int64_t rows = 0;
};

/// Counts a file's other lines in `report`. The `content` must be no array.
std::unique_ptr<const Sheet> sheet_of(const Content& content, const ReadOptions& options,
                                      ReadReport& report);

}  // namespace bndbm
