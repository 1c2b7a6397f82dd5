// Small Bayesian networks for the tests.
#pragma once

#include "tests/support/support.h"

namespace bndbm::testing {

/// Variables "v0", "v1"... of 1 to 3 states, listed in an order that is not that of the graph.
inline BayesianNetwork random_network(int64_t count) {
  std::vector<Variable> variables;
  for (int64_t index = 0; index < count; ++index) {
    Variable variable{c10::str("v", index), {"a", "b", "c"}};
    variable.states.resize(index == 3 ? 1 : torch::randint(2, 4, {}).item<int64_t>());
    std::vector<int64_t> shape;
    for (const Variable& earlier : variables) {
      if (torch::rand({}).item<double>() < 0.45) {
        variable.parents.push_back(earlier.name);
        shape.push_back(std::ssize(earlier.states));
      }
    }
    shape.push_back(std::ssize(variable.states));
    variable.table = torch::randn(shape, torch::kDouble).softmax(-1);
    variables.insert(variables.begin() + torch::randint(index + 1, {}).item<int64_t>(), variable);
  }
  return BayesianNetwork(variables);
}

inline Tensor all_states(const BayesianNetwork& network) {
  return torch::cartesian_prod(c10::fmap(network.variables(), [](const Variable& one) {
    return torch::arange(std::ssize(one.states));
  }));
}

/// `alarm` rings exactly if there is `smoke` or a `test`.
inline BayesianNetwork alarm_network() {
  const std::vector<std::string> states{"yes", "no"};
  return BayesianNetwork(
      {{"smoke", states, {}, torch::tensor({0.01, 0.99}, torch::kDouble)},
       {"test", states, {}, torch::tensor({0.1, 0.9}, torch::kDouble)},
       {"alarm", states, {"smoke", "test"}, torch::tensor({{{1, 0}, {1, 0}}, {{1, 0}, {0, 1}}})},
       {"rain", states}});
}

}  // namespace bndbm::testing
