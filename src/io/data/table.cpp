#include "src/io/data/table.h"

#include <ATen/ATen.h>

#include "src/io/data/arrays.h"
#include "src/io/data/limits.h"
#include "src/io/data/scale.h"
#include "src/io/data/weights.h"
#include "src/nn/input.h"

namespace bndbm {
namespace {

Table from_array(const at::Tensor& array, const ReadOptions& options) {
  TORCH_CHECK(!options.label_column() && !options.id_column(),
              "only CSV has named columns; leave out the columns of labels and ids");
  TORCH_CHECK(options.types().empty() && options.ignore().empty(),
              "only CSV has named columns; leave out --types and --ignore");
  TORCH_CHECK(!weight_column(options), "--weights: there is no file ", *weight_column(options),
              ", and only CSV has named columns");
  TORCH_CHECK(array.dim() >= 2, "expected rows of values, but its shape is ", array.sizes(),
              "; is this a file of labels? Save a single column as [rows, 1]");
  Table table;
  table.data.rows = array;
  table.array_shape = array.sizes().vec();
  // [N, H, W], with perhaps one channel on either side.
  const at::Tensor image = array.dim() == 4 ? array[0].squeeze(0).squeeze(-1) : array[0];
  if (image.dim() == 2) {
    table.data.image_shape = image.sizes().vec();
  }
  return table;
}

// A header of numbers looks like a row, and a row may look like pandas' header 0, 1, 2.
void doubt_first_line(Table& table, const ReadOptions& options) {
  Dataset& data = table.data;
  const int64_t width = data.rows.width();
  const double most = options.range().value_or(ValueRange::finite()).most;
  if (!table.header.empty()) {
    const bool counts =
        table.header.front() == "0" && table.header.back() == std::to_string(width - 1);
    if (counts && options.range() && static_cast<double>(width - 1) <= most * data.scale) {
      data.report.warnings.emplace_back(
          "its first row, which counts from 0, is taken as a header; if it is data, pass "
          "--no-header");
    }
    return;
  }
  const at::Tensor beyond = data.rows.slice(0, 100).gt(most);
  TORCH_CHECK(
      data.rows.size() == 1 || 2 * beyond[0].sum().item<int64_t>() <= width ||
          beyond.slice(0, 1).any().item<bool>(),
      "its first row holds numbers far from those of the others; if that is a header, such as "
      "one of years, pass --header");
  if (width > 2 && data.rows.stored()[0].to(at::kFloat).diff().eq(1).all().item<bool>()) {
    data.report.warnings.emplace_back(
        "its first row counts up as a header might, and is taken as data; if it is one, pass "
        "--header");
  }
}

}  // namespace

Table parse_table(const Bytes& file, const ReadOptions& options, Reading reading) {
  at::Tensor array = parse_array(file);
  if (reading == Reading::Targets && array.defined() && array.dim() == 1) {
    array = array.unsqueeze(1);
  }
  Table table = array.defined() ? from_array(array, options) : parse_csv(file, options, reading);
  Dataset& data = table.data;
  data.schema.columns = data.columns;
  data.schema.image_shape = data.image_shape;
  apply_scale(data, array.defined(), options);
  if (!array.defined() && !options.header()) {
    doubt_first_line(table, options);
  }
  if (const auto& range = options.range()) {
    check_width(data.rows.width(), options.width().value_or(data.rows.width()));
    data.rows = data.rows.checked(*range, data.columns);
  }
  return table;
}

Table read_table(const std::filesystem::path& path, const ReadOptions& options, Reading reading) {
  Table table = about_file(
      path, [&] { return parse_table(read_file(path, data_limits()), options, reading); });
  table.data.report.file = path.string();
  return table;
}

}  // namespace bndbm
