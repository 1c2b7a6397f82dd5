// Which reader a data file goes to.
#include <ATen/ATen.h>

#include "src/io/data/arrays.h"
#include "src/io/data/columns.h"
#include "src/io/data/limits.h"
#include "src/io/data/table.h"
#include "src/io/data/weights.h"
#include "src/io/images/folder.h"
#include "src/io/images/pixels.h"
#include "src/io/typed/typed_file.h"
#include "src/nn/input.h"

namespace bndbm {
namespace {

Dataset values_with_gaps(const Bytes& file, ReadOptions options) {
  const ValueRange range = options.gaussian() ? ValueRange::finite() : ValueRange();
  Dataset data = parse_table(file, options.range(range.with_gaps()), Reading::Values).data;
  const at::Tensor& values = data.rows.stored();
  data.schema.gaps = values.is_floating_point() && std::isnan(values.max().item<double>());
  return data;
}

Dataset training_data(const Bytes& file, ReadOptions options) {
  TORCH_CHECK_VALUE(!options.scale() || options.types().empty(),
                    "typed columns are not scaled; leave out --scale or --types");
  TORCH_CHECK_VALUE(!options.gaussian() || options.types().empty(),
                    "Gaussian units take all columns; leave out --types or --visible");
  if (options.scale() || options.gaussian() || parse_array_header(file.view)) {
    return values_with_gaps(file, options);
  }
  if (options.types().empty()) {
    try {
      return parse_table(file, ReadOptions(options).range(ValueRange()), Reading::Trial).data;
    } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): if the file is at fault, the
                                   // next reader says so.
    }
  }
  return std::move(
      (is_alignment(file.view) ? parse_alignment(file, options) : parse_typed_table(file, options))
          ->data);
}

}  // namespace

std::unique_ptr<TypedFile> read_typed_file(const std::filesystem::path& path,
                                           const ReadOptions& options) {
  TORCH_CHECK_VALUE(!options.scale(),
                    "the model's columns are typed, and not scaled; leave out --scale");
  std::unique_ptr<TypedFile> typed = about_file(path, [&] {
    const Bytes file = read_file(path, data_limits());
    const bool wants_alignment = !options.schema().value().alphabet.empty();
    TORCH_CHECK(!parse_array_header(file.view) && is_alignment(file.view) == wants_alignment,
                "the model takes ",
                wants_alignment ? "sequences as FASTA or A2M" : "a table as CSV",
                "; use data like that which it was trained on");
    return wants_alignment ? parse_alignment(file, options) : parse_typed_table(file, options);
  });
  typed->data.report.file = path.string();
  return typed;
}

Dataset read_data(const std::filesystem::path& path, const ReadOptions& options) {
  const bool is_typed = options.schema() && !options.schema()->types.empty();
  if (!is_typed && holds_image_files(path)) {
    return as_rows_of_pixels(read_image_files(path, options), options);
  }
  return is_typed ? std::move(read_typed_file(path, options)->data)
                  : read_table(path, options, Reading::Values).data;
}

Dataset read_training_data(const std::filesystem::path& path, const ReadOptions& options) {
  Dataset data = holds_image_files(path) ? read_data(path, options) : about_file(path, [&] {
    return training_data(read_file(path, data_limits()), options);
  });
  data.schema.gaussian = options.gaussian();
  data.report.file = path.string();
  check_no_labels(data, options);
  add_weights(data, options);
  return data;
}

Dataset read_images(const std::filesystem::path& path, const ReadOptions& options) {
  Dataset data = holds_image_files(path)
                     ? read_image_files(path, options)
                     : as_pictures(read_table(path, ReadOptions(options).range(ValueRange()),
                                              Reading::Values));
  check_no_labels(data, options);
  add_weights(data, options);
  return data;
}

}  // namespace bndbm
