#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "src/directed/bayes/graph.h"
#include "src/storage/text.h"

namespace bndbm {
namespace {

// A table that is printed with three decimals is off by at most this for each state.
constexpr double kRoundingOfAState = 0.0005;

}  // namespace

BayesianNetwork::BayesianNetwork(std::vector<Variable> variables, std::string name)
    : name_(std::move(name)), variables_(std::move(variables)) {
  TORCH_CHECK(!variables_.empty(), "a network needs at least one variable");
  link();
  sort();
  for (int64_t index = 0; index < std::ssize(variables_); ++index) {
    check_table(index);
  }
}

void BayesianNetwork::link() {
  const auto are_distinct = [](const std::vector<std::string>& names) {
    return std::set(names.begin(), names.end()).size() == names.size();
  };
  for (const Variable& variable : variables_) {
    TORCH_CHECK(!variable.name.empty() && places_.emplace(variable.name, places_.size()).second,
                "each variable needs a name of its own, and '", variable.name, "' is none");
    TORCH_CHECK(!variable.states.empty() && are_distinct(variable.states) &&
                    std::ranges::count(variable.states, "") == 0,
                "'", variable.name, "' needs one or more states, each with a name of its own");
    TORCH_CHECK(are_distinct(variable.parents) && variable.parents.size() <= kMostParents, "'",
                variable.name, "' has a parent twice, or more than ", kMostParents);
  }
  for (const Variable& variable : variables_) {
    parents_.push_back(c10::fmap(variable.parents, [&](const std::string& parent) {
      TORCH_CHECK(places_.contains(parent), "'", variable.name, "' has the unknown parent '",
                  parent, "'");
      return places_.at(parent);
    }));
  }
}

void BayesianNetwork::sort() {
  std::vector<size_t> waits_for =
      c10::fmap(parents_, [](const auto& parents) { return parents.size(); });
  std::vector<std::vector<int64_t>> children(variables_.size());
  for (int64_t index = 0; index < std::ssize(variables_); ++index) {
    for (const int64_t parent : parents_[index]) {
      children[parent].push_back(index);
    }
    order_.insert(order_.end(), waits_for[index] == 0 ? 1 : 0, index);
  }
  for (size_t done = 0; done < order_.size(); ++done) {
    for (const int64_t child : children[order_[done]]) {
      order_.insert(order_.end(), --waits_for[child] == 0 ? 1 : 0, child);
    }
  }
  if (order_.size() == variables_.size()) {
    return;
  }
  // Each variable that still waits has a parent that waits, so a walk through them ends in a cycle.
  const auto waiting_parent = [&](int64_t index) {
    return *std::ranges::find_if(parents_[index],
                                 [&](int64_t parent) { return waits_for[parent] > 0; });
  };
  int64_t start = std::ranges::max_element(waits_for) - waits_for.begin();
  for (size_t step = 0; step < variables_.size(); ++step) {
    start = waiting_parent(start);
  }
  std::vector<std::string> cycle{variables_[start].name};
  for (int64_t index = start; cycle.size() == 1 || index != start;) {
    index = waiting_parent(index);
    cycle.push_back(variables_[index].name);
  }
  TORCH_CHECK(false, fmt::format("the graph has a cycle, {}; remove one of these links",
                                 fmt::join(cycle.rbegin(), cycle.rend(), " -> ")));
}

void BayesianNetwork::check_table(int64_t index) {
  Variable& variable = variables_[index];
  const int64_t states = std::ssize(variable.states);
  std::vector<int64_t> shape = c10::fmap(parents_[index], [&](int64_t parent) -> int64_t {
    return std::ssize(variables_[parent].states);
  });
  shape.push_back(states);
  const at::Tensor table = variable.table.defined()
                               ? variable.table.detach().to(at::kCPU, at::kDouble).contiguous()
                               : at::full(shape, 1.0 / states, at::kDouble);
  TORCH_CHECK(table.sizes().equals(shape), "the table of '", variable.name, "' has shape ",
              table.sizes(), ", but its parents and states make ", at::IntArrayRef(shape));
  const at::Tensor sums = table.sum(-1, /*keepdim=*/true);
  const at::Tensor gaps = (sums - 1).abs();
  const at::Tensor sound =
      (gaps <= kRoundingOfAState * states) & (sums > 0) & (table >= 0).all(-1, true);
  if (!sound.all().item<bool>()) {
    const auto row = sound.to(at::kByte).argmin().item<int64_t>();
    TORCH_CHECK(
        false,
        fmt::format(
            "in the table of '{}', the probabilities{} {}", variable.name,
            shape.size() == 1 ? ""
                              : fmt::format(" given ({}) = ({})", fmt::join(variable.parents, ", "),
                                            fmt::join(parent_states(*this, index, row), ", ")),
            table.view({-1, states})[row].min().item<double>() < 0
                ? "include a negative one"
                : fmt::format("sum to {:.6g} and not to 1", sums.flatten()[row].item<double>())));
  }
  // Rows that are right to rounding keep their bits, so a network comes back exactly from its file.
  variable.table = at::where(gaps > 1e-12, table / sums, table);
}

int64_t BayesianNetwork::index_of(const std::string& variable) const {
  if (const auto exact = places_.find(variable); exact != places_.end()) {
    return exact->second;
  }
  const auto names = c10::fmap(variables_, [](const Variable& one) { return one.name; });
  const auto place = NameIndex(names).find(variable);
  TORCH_CHECK(
      place, fmt::format(
                 "the network has no variable '{}'; it has {}{}", variable,
                 fmt::join(names.begin(), names.begin() + std::min<size_t>(names.size(), 12), ", "),
                 names.size() > 12 ? " and more" : ""));
  return *place;
}

}  // namespace bndbm
