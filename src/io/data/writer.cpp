#include "src/io/data/writer.h"

#include <bndbm/io/data.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/io/data/arrays.h"
#include "src/storage/stored.h"

namespace bndbm {

TableWriter::TableWriter(const std::filesystem::path& path, int64_t rows, const Cells& header)
    : draft_(path), rows_(rows), is_csv_(extension_of(path) == ".csv") {
  TORCH_CHECK(is_csv_ || extension_of(path) == ".npy", "cannot tell the format of ", path.string(),
              "; end its name in .npy or .csv");
  if (is_csv_ && !header.empty()) {
    draft_.append(fmt::format("{}\n", fmt::join(c10::fmap(header, text_cell), ",")));
  }
}

void TableWriter::append(const at::Tensor& values,
                         const std::vector<c10::ArrayRef<std::string>>& text) {
  const at::Tensor numbers = values.detach().to(at::kCPU, at::kFloat).contiguous();
  const int64_t width = numbers.size(1);
  if (!is_csv_) {
    draft_.append(std::exchange(started_, true) ? "" : npy_header(rows_, width));
    draft_.append(bytes_of(numbers));
    return;
  }
  std::string lines;
  for (int64_t row = 0; row < numbers.size(0); ++row) {
    for (const auto& column : text) {
      lines += text_cell(column[row]) + ",";
    }
    const float* first = numbers.const_data_ptr<float>() + row * width;
    fmt::format_to(std::back_inserter(lines), "{}\n", fmt::join(first, first + width, ","));
  }
  draft_.append(lines);
}

void write_data(const at::Tensor& rows, const std::filesystem::path& path,
                const std::vector<std::string>& columns) {
  TORCH_CHECK(rows.dim() == 2 && (columns.empty() || std::ssize(columns) == rows.size(1)),
              "write_data: expected [rows, columns] with no names or one for each column, got ",
              rows.sizes(), " and ", columns.size(), " names");
  TableWriter writer(path, rows.size(0), columns);
  for (const at::Tensor& some : rows.split(1000)) {
    writer.append(some);
  }
  writer.commit();
}

}  // namespace bndbm
