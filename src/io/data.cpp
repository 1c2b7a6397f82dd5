// Which reader a source goes to.
#include "src/io/data.h"

#include <ATen/ATen.h>

#include "src/io/data/arrays.h"
#include "src/io/data/columns.h"
#include "src/io/data/table.h"
#include "src/io/data/weights.h"
#include "src/io/images/folder.h"
#include "src/io/images/pixels.h"
#include "src/io/typed/typed_file.h"
#include "src/nn/input.h"

namespace bndbm {
namespace {

bool is_array(const Content& content) {
  const auto* file = std::get_if<Bytes>(&content);
  return file != nullptr ? parse_array_header(file->view).has_value()
                         : frame_in(content) == nullptr;
}

bool holds_sequences(const Content& content) {
  const auto* file = std::get_if<Bytes>(&content);
  return file != nullptr && is_alignment(file->view);
}

std::unique_ptr<TypedFile> parse_typed(const Content& content, const ReadOptions& options) {
  return holds_sequences(content) ? parse_alignment(std::get<Bytes>(content), options)
                                  : parse_typed_table(content, options);
}

Dataset values_with_gaps(const Content& content, ReadOptions options) {
  const ValueRange range = options.gaussian() ? ValueRange::finite() : ValueRange();
  Dataset data = parse_table(content, options.range(range.with_gaps()), Reading::Values).data;
  const at::Tensor& values = data.rows.stored();
  data.schema.gaps = values.is_floating_point() && std::isnan(values.max().item<double>());
  return data;
}

Dataset training_data(const Content& content, ReadOptions options) {
  TORCH_CHECK_VALUE(!options.scale() || options.types().empty(),
                    "typed columns are not scaled; leave out --scale or --types");
  TORCH_CHECK_VALUE(!options.gaussian() || options.types().empty(),
                    "Gaussian units take all columns; leave out --types or --visible");
  if (options.scale() || options.gaussian() || is_array(content)) {
    return values_with_gaps(content, options);
  }
  if (options.types().empty()) {
    try {
      return parse_table(content, ReadOptions(options).range(ValueRange()), Reading::Trial).data;
    } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): if the file is at fault, the
                                   // next reader says so.
    }
  }
  return std::move(parse_typed(content, options)->data);
}

}  // namespace

std::unique_ptr<TypedFile> read_typed_file(const Source& source, const ReadOptions& options) {
  TORCH_CHECK_VALUE(!options.scale(),
                    "the model's columns are typed, and not scaled; leave out --scale");
  std::unique_ptr<TypedFile> typed = about_file(source.name(), [&] {
    const Content content = content_of(source);
    const bool wants_alignment = !options.schema().value().alphabet.empty();
    TORCH_CHECK(!is_array(content) && holds_sequences(content) == wants_alignment,
                "the model takes ",
                wants_alignment ? "sequences as FASTA or A2M" : "a table as CSV",
                "; use data like that which it was trained on");
    return parse_typed(content, options);
  });
  typed->data.report.file = source.name();
  return typed;
}

bool is_typed(const Source& source, const ReadOptions& options) {
  return options.schema() && !options.schema()->types.empty() && source.as<at::Tensor>() == nullptr;
}

Dataset read_source(const Source& source, const ReadOptions& options) {
  if (is_typed(source, options)) {
    return std::move(read_typed_file(source, options)->data);
  }
  return holds_image_files(source)
             ? as_rows_of_pixels(read_image_files(*source.path(), options), options)
             : read_table(source, options, Reading::Values).data;
}

Dataset read_data(const std::filesystem::path& path, const ReadOptions& options) {
  return read_source(path, options);
}

Dataset read_training_data(const Source& source, const ReadOptions& options) {
  Dataset data =
      holds_image_files(source)
          ? read_source(source, options)
          : about_file(source.name(), [&] { return training_data(content_of(source), options); });
  data.schema.gaussian = options.gaussian();
  data.report.file = source.name();
  check_no_labels(data, options);
  add_weights(data, options);
  return data;
}

Dataset read_images(const Source& source, const ReadOptions& options) {
  Dataset data = holds_image_files(source)
                     ? read_image_files(*source.path(), options)
                     : as_pictures(read_table(source, ReadOptions(options).range(ValueRange()),
                                              Reading::Values));
  check_no_labels(data, options);
  add_weights(data, options);
  return data;
}

}  // namespace bndbm
