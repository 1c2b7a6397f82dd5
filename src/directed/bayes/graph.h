// Names, states and families in a Bayesian network, as its algorithms and files need them.
#pragma once

#include <bndbm/directed/bayes.h>

namespace bndbm {

/// A table has a dimension for each, and LibTorch allows no more than 64.
constexpr size_t kMostParents = 60;

/// The message for a name that is none of the variable's states.
std::string no_such_state(const Variable& variable, const std::string& state);

/// The state of each parent in that row of a variable's table.
std::vector<std::string> parent_states(const BayesianNetwork& network, int64_t index, int64_t row);

/// `states` as contiguous int32 on the CPU. Throws, naming the cell, unless all are state numbers
/// or gaps.
at::Tensor checked_states(const BayesianNetwork& network, const at::Tensor& states);

/// A variable's parents and then itself: the dimensions of its table.
std::vector<int64_t> family_of(const BayesianNetwork& network, int64_t index);

/// Disjoint sets of variables, each of which starts alone.
class Partition {
 public:
  explicit Partition(size_t count);

  /// The one variable that stands for the set of this one.
  int64_t root(int64_t index);
  void join(int64_t first, int64_t second) { parents_[root(first)] = root(second); }

 private:
  std::vector<int64_t> parents_;
};

/// Whether each variable is one of `some` or an ancestor of one.
std::vector<bool> with_ancestors(const BayesianNetwork& network, std::vector<int64_t> some);

/// Targets and evidence by their numbers.
struct Query {
  Query(const BayesianNetwork& network, const std::vector<std::string>& targets,
        const Evidence& evidence);

  /// The variables that the answer depends on. The others sum to 1.
  [[nodiscard]] std::vector<bool> relevant(const BayesianNetwork& network) const;
  /// Such as "lung=no, tub=no". Of many, it names the first few.
  [[nodiscard]] std::string evidence_text(const BayesianNetwork& network) const;

  std::vector<int64_t> targets;
  std::vector<int64_t> shape;
  std::map<int64_t, int64_t> observed;
};

}  // namespace bndbm
