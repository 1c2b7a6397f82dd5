#include "src/cli/inputs.h"

#include <fmt/format.h>

#include <charconv>

#include "src/io/file.h"
#include "src/nn/rows.h"

namespace bndbm::cli {
namespace {

std::optional<double> as_number(const std::string& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool whole = error == std::errc() && end == text.data() + text.size();
  return whole && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

// The columns of `data` in the order of `wanted`, if both sides have names. Letter case is ignored.
at::Tensor in_order(const Dataset& data, const std::vector<std::string>& wanted) {
  std::vector<std::string> names = c10::fmap(data.columns, lower_case);
  if (wanted.empty() || names.empty() || names == c10::fmap(wanted, lower_case)) {
    return data.rows;
  }
  std::multimap<std::string, int64_t> places;
  for (int64_t place = 0; place < std::ssize(names); ++place) {
    places.emplace(names[place], place);
  }
  const at::Tensor order = at::tensor(c10::fmap(wanted, [&](const std::string& name) {
    const size_t count = places.count(lower_case(name));
    TORCH_CHECK(count == 1, "the model was trained with a column '", name, "', and the data has ",
                count, " of that name; use the header that it was trained with, or none");
    return places.find(lower_case(name))->second;
  }));
  // Further columns are left in, for the check of the width to refuse.
  return names.size() == wanted.size() ? data.rows.index_select(1, order) : data.rows;
}

}  // namespace

DBM load_dbm(const std::string& path, at::Device device, std::optional<Binarize> binarize) {
  DBM model = load(path);
  model->to(device);
  model->options.binarize(binarize.value_or(model->options.binarize()));
  return model;
}

Dataset read_rows(const std::string& path, const ReadOptions& options, const DBMOptions* model) {
  Dataset data = read_data(path, options);
  about_file(path, [&] {
    // Binary labels would pass for one more value.
    for (const std::string& name : data.columns) {
      const std::string lower = lower_case(name);
      TORCH_CHECK(options.label_column() || (lower != "label" && lower != "labels"), "its column '",
                  name, "' looks like labels; pass --label-column ", name, ", or rename it");
    }
    check_values(data.rows);
    if (model != nullptr) {
      data.rows = as_rows(in_order(data, model->columns()), model->sizes()[0]);
    }
  });
  return data;
}

void check_output(const std::string& path, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (std::filesystem::weakly_canonical(std::filesystem::absolute(path)) ==
        std::filesystem::weakly_canonical(std::filesystem::absolute(input))) {
      throw UsageError(fmt::format(
          "writing {} would replace another file of this command; choose a new name", path));
    }
  }
  check_writable(path);
}

std::vector<std::string> labels_for(const Dataset& data, const std::string& path) {
  if (path == "-" && data.labels.empty()) {
    throw UsageError("labels given as - come from a CSV column; name it with --label-column");
  }
  std::vector<std::string> labels =
      path == "-" ? data.labels : read_labels(path, data.rows.size(0));
  for (size_t row = 0; row < labels.size(); ++row) {
    TORCH_CHECK(!labels[row].empty() && labels[row] != "nan", "row ", row + 1,
                " has no label; give it one or drop the row");
    // One file's "1.0" is another's "1".
    if (const auto number = as_number(labels[row]); number && labels[row].ends_with(".0")) {
      labels[row] = fmt::format("{}", *number);
    }
  }
  return labels;
}

std::vector<std::string> distinct_labels(const std::vector<std::string>& labels) {
  const std::set<std::string> distinct(labels.begin(), labels.end());
  std::vector<std::string> classes(distinct.begin(), distinct.end());
  std::ranges::stable_sort(classes, {}, as_number);
  return classes;
}

at::Tensor class_numbers(const std::vector<std::string>& labels,
                         std::vector<std::string>& classes) {
  return at::tensor(c10::fmap(labels, [&](const std::string& label) -> int64_t {
    const int64_t place = std::ranges::find(classes, label) - classes.begin();
    if (place == std::ssize(classes)) {
      classes.push_back(label);
    }
    return place;
  }));
}

at::Tensor layer_features(const DBM& model, const at::Tensor& rows,
                          const std::optional<std::string>& layer) {
  const std::string name = lower_case(layer.value_or("top"));
  if (name == "top") {
    return model.ptr()->forward(rows);
  }
  if (name == "all") {
    return at::cat(model->mean_field(rows), 1);
  }
  for (size_t index = 1; index < model->layers.size(); ++index) {
    if (name == std::to_string(index)) {
      return model->mean_field(rows)[index - 1];
    }
  }
  throw UsageError(fmt::format("--layer: expected top, all or a number from 1 to {}, got {}",
                               model->layers.size() - 1, name));
}

Json to_json(const std::vector<LayerHealth>& layers) {
  return c10::fmap(layers, [](const LayerHealth& layer) {
    return Json{{"mean_activity", layer.mean_activity},     {"signal_mean", layer.signal_mean},
                {"signal_variance", layer.signal_variance}, {"dead_units", layer.dead},
                {"saturated_units", layer.saturated},       {"duplicate_units", layer.duplicate}};
  });
}

}  // namespace bndbm::cli
