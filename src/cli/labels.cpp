#include "src/cli/labels.h"

#include <fmt/format.h>

#include <charconv>

#include "src/storage/file.h"

namespace bndbm::cli {
namespace {

std::optional<double> as_number(const std::string& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool whole = error == std::errc() && end == text.data() + text.size();
  return whole && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

// One file's "1.0" is another's "1", and a spreadsheet's TRUE is pandas' True.
std::string standard_label(const std::string& label) {
  if (const auto number = as_number(label);
      number && label.find_first_of(".eE") != std::string::npos && *number == std::floor(*number)) {
    return fmt::format("{}", *number);
  }
  const std::string lower = lower_case(label);
  return lower == "true" ? "True" : lower == "false" ? "False" : label;
}

}  // namespace

std::vector<std::string> labels_for(const Dataset& data, const std::string& path) {
  require_usage(path != "-" || !data.labels.empty(),
                "labels given as - come from a CSV column; name it with --label-column");
  const std::vector<std::string> labels =
      path == "-" ? data.labels : read_labels(path, data.rows.size());
  for (size_t row = 0; row < labels.size(); ++row) {
    TORCH_CHECK(!labels[row].empty() && lower_case(labels[row]) != "nan", "row ", row + 1,
                " has no label; give it one or drop the row");
  }
  return c10::fmap(labels, standard_label);
}

std::vector<std::string> distinct_labels(const std::vector<std::string>& labels) {
  const std::set<std::string> distinct(labels.begin(), labels.end());
  std::vector<std::string> classes(distinct.begin(), distinct.end());
  std::ranges::stable_sort(classes, {}, as_number);
  return classes;
}

at::Tensor class_numbers(const std::vector<std::string>& labels,
                         std::vector<std::string>& classes) {
  std::map<std::string, int64_t> places;
  for (const std::string& name : classes) {
    places.emplace(name, places.size());
  }
  return at::tensor(c10::fmap(labels, [&](const std::string& label) {
    const auto [entry, is_new] = places.try_emplace(label, classes.size());
    classes.insert(classes.end(), is_new ? 1 : 0, label);
    return entry->second;
  }));
}

at::Tensor known_class_numbers(const std::vector<std::string>& labels,
                               const std::vector<std::string>& classes) {
  std::vector<std::string> all = classes;
  at::Tensor numbers = class_numbers(labels, all);
  TORCH_CHECK(all.size() == classes.size(), "row ",
              numbers.ge(std::ssize(classes)).to(at::kByte).argmax().item<int64_t>() + 1,
              " has the label '", all[classes.size()],
              "', which is not among the classifier's, such as '", classes[0],
              "'; spell them alike, or fine-tune the Boltzmann machine anew");
  return numbers;
}

}  // namespace bndbm::cli
