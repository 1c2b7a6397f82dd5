#include "src/io/data/writer.h"

#include <bndbm/io/data.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/io/data/arrays.h"
#include "src/storage/stored.h"

namespace bndbm {

TableWriter::TableWriter(const std::filesystem::path& path, int64_t rows, const Cells& header,
                         decltype(Schema::spellings) spellings)
    : draft_(path),
      rows_(rows),
      spellings_(std::move(spellings)),
      is_csv_(extension_of(path) == ".csv") {
  TORCH_CHECK(is_csv_ || extension_of(path) == ".npy", "cannot tell the format of ", path.string(),
              "; end its name in .npy or .csv");
  if (is_csv_ && !header.empty()) {
    draft_.append(fmt::format("{}\n", fmt::join(c10::fmap(header, text_cell), ",")));
  }
}

void TableWriter::append_values(std::string& line, c10::ArrayRef<float> row, size_t first,
                                size_t end) const {
  for (size_t column = first; column < end; ++column) {
    const float value = row[column];
    const auto words = spellings_.find(static_cast<int64_t>(column));
    if (words != spellings_.end() && (value == 0 || value == 1)) {
      line += text_cell(words->second.at(value == 1 ? 1 : 0)) + ",";
    } else {
      fmt::format_to(std::back_inserter(line), "{}", value);
      line += ',';
    }
  }
}

void TableWriter::append(const at::Tensor& values, const TextColumns& text) {
  const at::Tensor numbers = values.detach().to(at::kCPU, at::kFloat).contiguous();
  const int64_t width = numbers.size(1);
  if (!is_csv_) {
    draft_.append(std::exchange(started_, true) ? "" : npy_header(rows_, width));
    draft_.append(bytes_of(numbers));
    return;
  }
  std::string lines;
  for (int64_t row = 0; row < numbers.size(0); ++row) {
    const c10::ArrayRef<float> cells(numbers.const_data_ptr<float>() + row * width, width);
    size_t written = 0;
    size_t texts = 0;
    for (const auto& [place, column] : text) {
      append_values(lines, cells, written, place - texts);
      written = place - texts++;
      lines += text_cell(column[row]) + ",";
    }
    append_values(lines, cells, written, width);
    if (width > 0 || texts > 0) {
      lines.pop_back();
    }
    lines += '\n';
  }
  draft_.append(lines);
}

void write_data(const at::Tensor& rows, const std::filesystem::path& path,
                const std::vector<std::string>& columns) {
  TORCH_CHECK(rows.dim() == 2 && (columns.empty() || std::ssize(columns) == rows.size(1)),
              "write_data: expected [rows, columns] with no names or one for each column, got ",
              rows.sizes(), " and ", columns.size(), " names");
  write_table(rows, path, {columns});
}

void write_table(const at::Tensor& rows, const std::filesystem::path& path, const Schema& schema) {
  TableWriter writer(path, rows.size(0), schema.columns, schema.spellings);
  for (const at::Tensor& some : rows.split(1000)) {
    writer.append(some);
  }
  writer.commit();
}

}  // namespace bndbm
