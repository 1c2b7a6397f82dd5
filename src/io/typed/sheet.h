// Which lines of a typed table are its header and its rows. They are read several times.
#pragma once

#include "src/io/data/heading.h"

namespace bndbm {

class Sheet {
 public:
  /// Counts all other lines in `report`.
  Sheet(Bytes file, const ReadOptions& options, ReadReport& report);

  /// A row has a cell for each of the `names`, and perhaps empty ones after those.
  void for_each_row(const std::function<void(const Cells& cells, int64_t line)>& visit) const;

  [[nodiscard]] char separator() const { return start_.separator(); }

  Cells header;  ///< Empty if there is none.
  Cells names;   ///< The header, or else numbers from 1.
  int64_t rows = 0;

 private:
  Bytes file_;
  Records start_;
  std::vector<bool> is_row_;  // By line.
};

}  // namespace bndbm
