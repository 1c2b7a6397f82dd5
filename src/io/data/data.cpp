#include <ATen/ATen.h>
#include <bndbm/io/data.h>
#include <fmt/format.h>

#include "src/io/data/arrays.h"
#include "src/io/data/csv.h"
#include "src/io/data/limits.h"

namespace bndbm {
namespace {

Dataset from_array(const at::Tensor& array, const ReadOptions& options) {
  TORCH_CHECK(!options.label_column(), "only CSV has named columns; leave out the label column");
  TORCH_CHECK(array.dim() >= 2, "expected rows of values, but its shape is ", array.sizes(),
              "; is this a file of labels? Save a single column as [rows, 1]");
  const bool holds_pixels =
      !options.scale() && array.scalar_type() == at::kByte && array.amax().item<int>() > 1;
  Dataset data;
  data.scale = options.scale().value_or(holds_pixels ? 255 : 1);
  data.rows = Rows(array, data.scale);
  // [N, H, W], with perhaps one channel on either side.
  const at::Tensor image = array.dim() == 4 ? array[0].squeeze(0).squeeze(-1) : array[0];
  if (image.dim() == 2) {
    data.image_shape = image.sizes().vec();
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
  return about_file(path, [&] {
    const Bytes bytes = read_file(path, data_limits());
    const at::Tensor array = parse_array(bytes);
    return array.defined() ? from_array(array, options) : parse_csv(bytes.view, options);
  });
}

std::vector<std::string> read_labels(const std::filesystem::path& path, int64_t count) {
  return about_file(path, [&] {
    const Bytes bytes = read_file(path, data_limits());
    const at::Tensor array = parse_array(bytes);
    std::vector<std::string> labels =
        array.defined() ? labels_of(array) : parse_csv_labels(bytes.view, count);
    TORCH_CHECK(std::ssize(labels) == count, "it holds ", labels.size(), " labels for ", count,
                " rows; give one label for each row, and any header a name that is not a number");
    return labels;
  });
}

}  // namespace bndbm
