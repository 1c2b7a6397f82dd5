#include <ATen/ATen.h>
#include <bndbm/nn/classes.h>
#include <fmt/format.h>

#include <map>
#include <set>

#include "src/storage/text.h"

namespace bndbm {
namespace {

// One file's "1.0" is another's "1", and a spreadsheet's TRUE is pandas' True.
std::string standard_label(const std::string& label) {
  if (const auto number = finite_number(label);
      number && label.find_first_of(".eE") != std::string::npos && *number == std::floor(*number)) {
    return fmt::format("{}", *number);
  }
  const std::string lower = lower_case(label);
  return lower == "true" ? "True" : lower == "false" ? "False" : label;
}

}  // namespace

std::vector<std::string> classes_of(const std::vector<std::string>& labels) {
  std::set<std::string> distinct;
  for (size_t row = 0; row < labels.size(); ++row) {
    TORCH_CHECK(!labels[row].empty() && lower_case(labels[row]) != "nan", "row ", row + 1,
                " has no label; give it one or drop the row");
    distinct.insert(standard_label(labels[row]));
  }
  std::vector<std::string> classes(distinct.begin(), distinct.end());
  std::ranges::stable_sort(classes, {}, finite_number);
  return classes;
}

at::Tensor class_numbers(const std::vector<std::string>& labels,
                         const std::vector<std::string>& classes) {
  std::map<std::string, int64_t> places;
  for (const std::string& name : classes) {
    places.emplace(name, places.size());
  }
  std::vector<int64_t> numbers;
  for (const std::string& label : labels) {
    const auto found = places.find(standard_label(label));
    TORCH_CHECK(found != places.end(), "row ", numbers.size() + 1, " has the label '", label,
                "', which is not among the classifier's, such as '", classes.at(0),
                "'; spell them alike, or fine-tune the Boltzmann machine anew");
    numbers.push_back(found->second);
  }
  return at::tensor(numbers);
}

}  // namespace bndbm
