#include "src/directed/bayes/graph.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/storage/text.h"

namespace bndbm {

std::string no_such_state(const Variable& variable, const std::string& state) {
  return fmt::format("'{}' has no state '{}'; its states are {}", variable.name,
                     state.substr(0, 40),
                     fmt::format("{}", fmt::join(variable.states, ", ")).substr(0, 200));
}

std::vector<std::string> parent_states(const BayesianNetwork& network, int64_t index, int64_t row) {
  const std::vector<int64_t>& parents = network.parents_of(index);
  std::vector<std::string> names(parents.size());
  for (size_t place = parents.size(); place-- > 0;) {
    const std::vector<std::string>& states = network.variables()[parents[place]].states;
    names[place] = states[row % states.size()];
    row /= std::ssize(states);
  }
  return names;
}

at::Tensor checked_states(const BayesianNetwork& network, const at::Tensor& states) {
  const std::vector<Variable>& variables = network.variables();
  TORCH_CHECK(
      states.dim() == 2 && states.size(1) == std::ssize(variables) && !states.is_floating_point(),
      "expected whole state numbers of shape [rows, ", variables.size(), "], got ", states.dtype(),
      " ", states.sizes());
  const at::Tensor counts = at::tensor(c10::fmap(
      variables, [](const Variable& one) { return static_cast<int32_t>(one.states.size()); }));
  const at::Tensor wrong =
      ((states.cpu() < 0) & (states.cpu() != kMissing)) | (states.cpu() >= counts);
  if (wrong.any().item<bool>()) {
    const auto cell = wrong.to(at::kByte).argmax().item<int64_t>();
    const Variable& variable = variables[cell % variables.size()];
    TORCH_CHECK(false, "row ", cell / variables.size() + 1, " gives '", variable.name,
                "' the state ", states.flatten()[cell].item<int64_t>(), ", but it has 0 to ",
                variable.states.size() - 1);
  }
  return states.to(at::kCPU, at::kInt).contiguous();
}

std::vector<int64_t> family_of(const BayesianNetwork& network, int64_t index) {
  std::vector<int64_t> family = network.parents_of(index);
  family.push_back(index);
  return family;
}

Partition::Partition(size_t count) : parents_(count) {
  std::iota(parents_.begin(), parents_.end(), 0);
}

int64_t Partition::root(int64_t index) {
  for (; parents_[index] != index; index = parents_[index]) {
    parents_[index] = parents_[parents_[index]];
  }
  return index;
}

std::vector<bool> with_ancestors(const BayesianNetwork& network, std::vector<int64_t> some) {
  std::vector<bool> reached(network.variables().size());
  while (!some.empty()) {
    const int64_t index = some.back();
    some.pop_back();
    if (!reached[index]) {
      reached[index] = true;
      std::ranges::copy(network.parents_of(index), std::back_inserter(some));
    }
  }
  return reached;
}

Query::Query(const BayesianNetwork& network, const std::vector<std::string>& targets,
             const Evidence& evidence) {
  TORCH_CHECK(!targets.empty(), "a query needs a target");
  for (const std::string& name : targets) {
    const int64_t index = network.index_of(name);
    TORCH_CHECK(std::ranges::count(this->targets, index) == 0, "the target '", name,
                "' is named twice");
    this->targets.push_back(index);
    shape.push_back(std::ssize(network.variables()[index].states));
  }
  for (const auto& [name, state] : evidence) {
    const int64_t index = network.index_of(name);
    const auto number = NameIndex(network.variables()[index].states).find(state);
    TORCH_CHECK(number, no_such_state(network.variables()[index], state));
    TORCH_CHECK(observed.emplace(index, *number).first->second == *number, "the evidence gives '",
                name, "' two states");
  }
}

std::vector<bool> Query::relevant(const BayesianNetwork& network) const {
  std::vector<int64_t> named = targets;
  for (const auto& [index, state] : observed) {
    named.push_back(index);
  }
  return with_ancestors(network, named);
}

std::string Query::evidence_text(const BayesianNetwork& network) const {
  constexpr size_t kMostNamed = 20;
  std::vector<std::string> parts;
  for (auto next = observed.begin(); next != observed.end() && parts.size() < kMostNamed; ++next) {
    const Variable& variable = network.variables()[next->first];
    parts.push_back(variable.name + "=" + variable.states[next->second]);
  }
  const size_t others = observed.size() - parts.size();
  return fmt::format("{}{}", fmt::join(parts, ", "),
                     others > 0 ? fmt::format(" and {} more", others) : "");
}

// The sets are separated if no path that avoids `given` joins them in the moral graph of their
// ancestors (Lauritzen et al., 1990), where each family is a clique.
bool BayesianNetwork::d_separated(const std::vector<std::string>& first,
                                  const std::vector<std::string>& second,
                                  const std::vector<std::string>& given) const {
  TORCH_CHECK(!first.empty() && !second.empty(), "d-separation needs a variable on each side");
  enum Role : uint8_t { kOther, kFirst, kSecond, kGiven };
  std::vector<Role> roles(variables_.size(), kOther);
  std::vector<int64_t> named;
  for (const auto& [names, role] :
       {std::pair(&first, kFirst), {&second, kSecond}, {&given, kGiven}}) {
    for (const std::string& name : *names) {
      Role& known = roles[named.emplace_back(index_of(name))];
      TORCH_CHECK(known == kOther || known == role, "'", name,
                  "' is in two of the three sets; name it in one");
      known = role;
    }
  }
  const std::vector<bool> kept = with_ancestors(*this, named);
  Partition joined(variables_.size());
  for (const int64_t child : order_) {
    std::vector<int64_t> family = kept[child] ? family_of(*this, child) : std::vector<int64_t>();
    std::erase_if(family, [&](int64_t member) { return roles[member] == kGiven; });
    for (const int64_t member : family) {
      joined.join(member, family[0]);
    }
  }
  std::vector<bool> reaches_first(variables_.size());
  for (const std::string& name : first) {
    reaches_first[joined.root(index_of(name))] = true;
  }
  return std::ranges::none_of(second, [&](const std::string& name) -> bool {
    return reaches_first[joined.root(index_of(name))];
  });
}

}  // namespace bndbm
