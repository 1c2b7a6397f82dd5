#pragma once

#include <ATen/core/Tensor.h>

#include "src/io/data/records.h"
#include "src/storage/file.h"

namespace bndbm {

/// Results are computed and written so many rows at a time.
constexpr int64_t kRowsWrittenAtOnce = 8000;

/// Writes a table as `.npy` or `.csv` a few rows at a time. Only CSV holds the text.
class TableWriter {
 public:
  TableWriter(const std::filesystem::path& path, int64_t rows, const Cells& header = {});

  /// Each of `text` is a column of these rows, which goes before their `values`.
  void append(const at::Tensor& values, const std::vector<c10::ArrayRef<std::string>>& text = {});

  void commit() const { draft_.commit(); }

 private:
  Draft draft_;
  int64_t rows_;
  bool is_csv_;
  bool started_ = false;
};

}  // namespace bndbm
