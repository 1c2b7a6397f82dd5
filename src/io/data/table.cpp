#include "src/io/data/table.h"

#include <ATen/ATen.h>

#include "src/io/data/arrays.h"
#include "src/io/data/columns.h"
#include "src/io/data/frame.h"
#include "src/io/data/limits.h"
#include "src/io/data/scale.h"
#include "src/io/data/weights.h"
#include "src/nn/input.h"

namespace bndbm {
namespace {

Table from_array(const at::Tensor& array, const ReadOptions& options) {
  TORCH_CHECK(!options.label_column() && !options.id_column(),
              "an array has no named columns; leave out the columns of labels and ids");
  TORCH_CHECK(options.types().empty() && options.ignore().empty(),
              "an array has no named columns; leave out --types and --ignore");
  TORCH_CHECK(!weight_column(options), "--weights: there is no file ", *weight_column(options),
              ", and an array has no named columns");
  TORCH_CHECK(array.dim() >= 2, "expected rows of values, but its shape is ", array.sizes(),
              "; is this a file of labels? Save a single column as [rows, 1]");
  TORCH_CHECK(array.numel() > 0 && !array.is_complex(), "expected real values, but it has none");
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

Content content_of(const Source& source) {
  if (const auto* frame = source.as<Frame>()) {
    return std::cref(*frame);
  }
  if (const auto* tensor = source.as<at::Tensor>()) {
    TORCH_CHECK(tensor->defined(), "its tensor is undefined");
    return tensor->detach();
  }
  const auto* sequences = source.as<Sequences>();
  if (sequences == nullptr) {
    return read_file(*source.path(), data_limits());
  }
  TORCH_CHECK(!sequences->empty(), "it has no sequences");
  const auto text = std::make_shared<std::string>();
  for (size_t number = 0; const std::string& letters : *sequences) {
    const auto is_letter = [](unsigned char c) {
      return std::isalpha(c) != 0 || c == '-' || c == '.' || c == '*';
    };
    ++number;
    TORCH_CHECK(!letters.empty() && std::ranges::all_of(letters, is_letter), "its text ", number,
                ", '", letters.substr(0, 40), "', is no sequence; expected letters, - and . alone");
    *text += c10::str(">", number, "\n", letters, "\n");
  }
  return Bytes{*text, text};
}

const Frame* frame_in(const Content& content) {
  const auto* frame = std::get_if<std::reference_wrapper<const Frame>>(&content);
  return frame != nullptr ? &frame->get() : nullptr;
}

at::Tensor array_in(const Content& content) {
  const auto* file = std::get_if<Bytes>(&content);
  const auto* tensor = std::get_if<at::Tensor>(&content);
  return file != nullptr ? parse_array(*file) : tensor != nullptr ? *tensor : at::Tensor();
}

void name_columns(Table& table, const Roles& roles, const ReadOptions& options) {
  Dataset& data = table.data;
  table.value_places = roles.values;
  const auto name_of = [&](size_t column) { return table.header[column]; };
  if (!table.header.empty()) {
    data.columns = c10::fmap(roles.values, name_of);
    data.report.ignored_columns = c10::fmap(roles.ignored, name_of);
  }
  data.index_name = roles.ids ? name_of(*roles.ids) : "";
  if (roles.ids && !options.schema() && !options.id_column()) {
    data.report.warnings.push_back("its first column, '" + data.index_name +
                                   "', is taken as ids; if it holds values, rename it");
  }
}

Table parse_table(const Content& content, const ReadOptions& options, Reading reading) {
  const Frame* frame = frame_in(content);
  at::Tensor array = array_in(content);
  if (reading == Reading::Targets && array.defined() && array.dim() == 1) {
    array = array.unsqueeze(1);
  }
  Table table = array.defined()    ? from_array(array, options)
                : frame != nullptr ? parse_frame(*frame, options, reading)
                                   : parse_csv(std::get<Bytes>(content), options, reading);
  Dataset& data = table.data;
  data.schema.columns = data.columns;
  data.schema.image_shape = data.image_shape;
  apply_scale(data, array.defined(), options);
  if (!array.defined() && frame == nullptr && !options.header()) {
    doubt_first_line(table, options);
  }
  if (const auto& range = options.range()) {
    check_width(data.rows.width(), options.width().value_or(data.rows.width()));
    data.rows = data.rows.checked(*range, data.columns);
  }
  return table;
}

Table read_table(const Source& source, const ReadOptions& options, Reading reading) {
  Table table =
      about_file(source.name(), [&] { return parse_table(content_of(source), options, reading); });
  table.data.report.file = source.name();
  return table;
}

}  // namespace bndbm
