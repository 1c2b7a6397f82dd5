// Names, states and families in a Bayesian network, as its algorithms and files need them.
#pragma once

#include <bndbm/directed/bayes.h>

namespace bndbm {

/// A table has a dimension for each, and LibTorch allows no more than 64.
constexpr size_t kMostParents = 60;

/// The place of the one entry that is `name` or, failing that, is `name` in another letter case.
std::optional<int64_t> find_name(const std::vector<std::string>& names, const std::string& name);

/// The message for a state that `find_name` does not find.
std::string no_such_state(const Variable& variable, const std::string& state);

/// The state of each parent in that row of a variable's table.
std::vector<std::string> parent_states(const BayesianNetwork& network, int64_t index, int64_t row);

/// `states` as contiguous int32 on the CPU. Throws, naming the cell, unless all are state numbers.
at::Tensor checked_states(const BayesianNetwork& network, const at::Tensor& states);

/// Whether each variable is one of `some` or an ancestor of one.
std::vector<bool> with_ancestors(const BayesianNetwork& network, std::vector<int64_t> some);

/// Targets and evidence by their numbers.
struct Query {
  Query(const BayesianNetwork& network, const std::vector<std::string>& targets,
        const Evidence& evidence);

  /// The variables that the answer depends on. The others sum to 1.
  [[nodiscard]] std::vector<bool> relevant(const BayesianNetwork& network) const;
  /// Such as "lung=no, tub=no".
  [[nodiscard]] std::string evidence_text(const BayesianNetwork& network) const;

  std::vector<int64_t> targets;
  std::vector<int64_t> shape;
  std::map<int64_t, int64_t> observed;
};

}  // namespace bndbm
