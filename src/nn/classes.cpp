#include <ATen/ATen.h>
#include <bndbm/nn/classes.h>
#include <fmt/format.h>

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
  for (const std::string& label : labels) {
    if (!is_missing(label)) {
      distinct.insert(standard_label(label));
    }
  }
  std::vector<std::string> classes(distinct.begin(), distinct.end());
  std::ranges::stable_sort(classes, {}, finite_number);
  return classes;
}

at::Tensor class_numbers(const std::vector<std::string>& labels,
                         const std::vector<std::string>& classes) {
  const NameIndex places(classes);
  std::vector<int64_t> numbers;
  for (const std::string& label : labels) {
    const auto found = is_missing(label) ? kMissing : places.find(standard_label(label));
    TORCH_CHECK(found, "row ", numbers.size() + 1, " has the label '", label,
                "', which is not among the classifier's, such as '", classes.at(0),
                "'; spell them alike, or fine-tune the Boltzmann machine anew");
    numbers.push_back(*found);
  }
  return at::tensor(numbers);
}

}  // namespace bndbm
