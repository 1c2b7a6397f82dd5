#include <ATen/ATen.h>
#include <fmt/format.h>

#include <set>

#include "src/io/data/arrays.h"
#include "src/io/data/columns.h"
#include "src/io/data/label_file.h"
#include "src/io/data/limits.h"

namespace bndbm {
namespace {

LabelFile labels_of(const at::Tensor& array) {
  TORCH_CHECK(array.dim() >= 1 && array.numel() == array.size(0),
              "expected one label for each row, but its shape is ", array.sizes());
  const at::Tensor numbers = array.flatten().to(at::kDouble).contiguous();
  return {{c10::fmap(c10::ArrayRef(numbers.const_data_ptr<double>(), numbers.numel()),
                     [](double label) { return fmt::format("{}", label); }),
           {}}};
}

LabelFile read_label_file(const std::filesystem::path& path, int64_t count,
                          std::optional<bool> has_header) {
  return about_file(path, [&] {
    const Bytes bytes = read_file(path, data_limits());
    const at::Tensor array = parse_array(bytes);
    LabelFile file =
        array.defined() ? labels_of(array) : parse_label_file(bytes.view, count, has_header);
    TORCH_CHECK(
        std::ssize(file.labels.names) == count, "it holds ", file.labels.names.size(),
        " labels for ", count,
        " rows; give one label or NA for each row, and pass --label-header if its header is a "
        "number or a class");
    file.labels.report.file = path.string();
    return file;
  });
}

// Only the user knows whether "flu" is "FLU", or "Aa" is "AA".
void settle_letter_case(Cells& labels, std::optional<bool> merge) {
  std::unordered_map<std::string, std::string> first_spellings;
  for (std::string& label : labels) {
    const auto& [lower, first] = *first_spellings.emplace(lower_case(label), label).first;
    const bool is_word =
        !is_missing(label) && !finite_number(label) && lower != "true" && lower != "false";
    TORCH_CHECK(label == first || !is_word || merge, "it has the labels '", first, "' and '", label,
                "'; pass --label-case merge if they are one class, or --label-case keep");
    label = merge == true ? first : label;
  }
}

}  // namespace

std::vector<std::string> read_labels(const std::filesystem::path& path, int64_t count) {
  return read_label_file(path, count, {}).labels.names;
}

Labels labels_for(const Dataset& data, const std::optional<std::filesystem::path>& file,
                  const ReadOptions& options) {
  TORCH_CHECK_VALUE(file || !data.labels.empty(),
                    "labels given as - come from a folder's subfolders, or from a CSV column; name "
                    "it with --label-column");
  LabelFile found = file ? read_label_file(*file, data.rows.size(), options.label_header())
                         : LabelFile{{data.labels, {data.report.file}}};
  Labels& labels = found.labels;
  if (const auto order = order_by_ids(found.ids, data.row_names, labels.report)) {
    labels.names = c10::fmap(*order, [&](int64_t place) { return labels.names[place]; });
  }
  labels.report.unlabelled_rows = std::ranges::count_if(labels.names, is_missing);
  about_file(labels.report.file, [&] {
    TORCH_CHECK(labels.report.unlabelled_rows < data.rows.size(), "no row has a label");
    for (const std::string& label : std::set(labels.names.begin(), labels.names.end())) {
      check_utf8(label, "rename that subfolder");
    }
    settle_letter_case(labels.names, options.merge_label_case());
  });
  return labels;
}

}  // namespace bndbm
