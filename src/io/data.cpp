#include <ATen/ATen.h>
#include <bndbm/io/data.h>
#include <fmt/format.h>

#include "src/io/arrays.h"
#include "src/io/csv.h"
#include "src/io/file.h"

namespace bndbm {
namespace {

Dataset from_array(const at::Tensor& array, const ReadOptions& options) {
  TORCH_CHECK(!options.label_column(), "only CSV has named columns; leave out the label column");
  TORCH_CHECK(array.dim() >= 2, "expected rows of values, but its shape is ", array.sizes(),
              "; is this a file of labels?");
  Dataset data;
  data.rows = array.flatten(1).to(at::kFloat).contiguous();
  // [N, H, W], with perhaps one channel on either side.
  const at::Tensor image = array.dim() == 4 ? array[0].squeeze(0).squeeze(-1) : array[0];
  if (image.dim() == 2) {
    data.image_shape = image.sizes().vec();
  }
  if (!options.scale() && array.scalar_type() == at::kByte && array.max().item<int>() > 1) {
    data.rows /= 255;
  }
  return data;
}

std::vector<std::string> labels_of(const at::Tensor& array) {
  TORCH_CHECK(array.dim() >= 1 && array.numel() == array.size(0),
              "expected one label for each row, but its shape is ", array.sizes());
  const at::Tensor numbers = array.flatten().to(at::kDouble).contiguous();
  return c10::fmap(c10::ArrayRef(numbers.const_data_ptr<double>(), numbers.numel()),
                   [](double label) { return fmt::format("{}", label); });
}

}  // namespace

Dataset read_data(const std::filesystem::path& path, const ReadOptions& options) {
  const double scale = options.scale().value_or(1);
  TORCH_CHECK(std::isfinite(scale) && scale > 0, "expected a scale above 0, got ", scale);
  return about_file(path, [&] {
    const auto bytes = std::make_shared<std::string>(read_file(path));
    const at::Tensor array = parse_array(bytes);
    Dataset data =
        array.defined() ? from_array(array, options) : parse_csv(*bytes, options.label_column());
    if (options.scale()) {
      data.rows /= scale;
    }
    return data;
  });
}

std::vector<std::string> read_labels(const std::filesystem::path& path, int64_t count) {
  return about_file(path, [&] {
    const auto bytes = std::make_shared<std::string>(read_file(path));
    const at::Tensor array = parse_array(bytes);
    std::vector<std::string> labels =
        array.defined() ? labels_of(array) : parse_csv_labels(*bytes, count);
    TORCH_CHECK(std::ssize(labels) == count, "it holds ", labels.size(), " labels for ", count,
                " rows; give one label for each row, and any header a name that is not a number");
    return labels;
  });
}

void write_data(const at::Tensor& rows, const std::filesystem::path& path) {
  TORCH_CHECK(rows.dim() == 2, "write_data: expected [rows, columns], got ", rows.sizes());
  const std::string extension = extension_of(path);
  TORCH_CHECK(extension == ".npy" || extension == ".csv", "cannot tell the format of ",
              path.string(), "; end its name in .npy or .csv");
  write_file(path, extension == ".npy" ? format_npy(rows) : format_csv(rows));
}

}  // namespace bndbm
