#pragma once

#include <ATen/core/Tensor.h>
#include <bndbm/schema.h>

#include "src/io/data/records.h"
#include "src/storage/file.h"

namespace bndbm {

/// Results are computed and written so many rows at a time.
constexpr int64_t kRowsWrittenAtOnce = 8000;

/// Columns of text by their places in a row. The values fill the other places, in order.
using TextColumns = std::map<size_t, c10::ArrayRef<std::string>>;

/// Writes a table as `.npy` or `.csv` a few rows at a time. Only CSV holds the text.
class TableWriter {
 public:
  /// In a column of values that has a spelling, 0 and 1 are written as its words.
  TableWriter(const std::filesystem::path& path, int64_t rows, const Cells& header = {},
              decltype(Schema::spellings) spellings = {});

  void append(const at::Tensor& values, const TextColumns& text = {});

  void commit() const { draft_.commit(); }

 private:
  void append_values(std::string& line, c10::ArrayRef<float> row, size_t first, size_t end) const;

  Draft draft_;
  int64_t rows_;
  decltype(Schema::spellings) spellings_;
  bool is_csv_;
  bool started_ = false;
};

/// `write_data`, with the schema's names and spellings.
void write_table(const at::Tensor& rows, const std::filesystem::path& path, const Schema& schema);

}  // namespace bndbm
