// Variable elimination on logarithms, so that no amount of evidence underflows.
#pragma once

#include "src/directed/bayes/graph.h"

namespace bndbm {

/// One flat list of numbers for each variable's table, or for each step of an elimination.
using Tables = std::vector<std::vector<double>>;

Tables log_tables(const BayesianNetwork& network);

/// A plan to sum the product of some tables over all their free variables but the targets. It holds
/// no probabilities, so it serves while they change.
class Elimination {
 public:
  /// `states` has one entry for each variable, and `kMissing` for a free one.
  Elimination(const BayesianNetwork& network, const std::vector<int64_t>& tables,
              const int32_t* states, const std::vector<int64_t>& targets = {});

  /// What running it would take.
  [[nodiscard]] double bytes() const { return bytes_; }

  /// The result of each step. The last is log p(targets, evidence), flat.
  [[nodiscard]] Tables run(const Tables& logs) const;

  /// Adds `weight` times the posterior of each table's family to `counts`, given the `results` of a
  /// run with no targets.
  void add_counts(const Tables& logs, const Tables& results, double weight, Tables& counts) const;

  /// Some of the tables that alone make the evidence impossible, given the `results` that show it.
  [[nodiscard]] std::vector<int64_t> conflicting_tables(const Tables& logs,
                                                        const Tables& results) const;

 private:
  // A table with its observed variables fixed, or the result of a step.
  struct Factor {
    bool is_table;
    int64_t source;
    int64_t offset = 0;
    std::vector<int64_t> scope = {};
    std::vector<int64_t> strides = {};
  };

  // A product whose last variable is summed out. Its inputs have its scope, with strides of 0.
  struct Step {
    std::vector<int64_t> sizes;
    std::vector<Factor> inputs;
  };

  void plan(const BayesianNetwork& network, std::vector<Factor> factors,
            const std::vector<int64_t>& targets);
  Factor add_step(const BayesianNetwork& network, std::vector<Factor> inputs,
                  std::vector<int64_t> kept, std::optional<int64_t> summed);

  template <typename Visit>
  void for_each_cell(const Step& step, const Tables& logs, const Tables& results,
                     const Visit& visit) const;

  std::vector<Step> steps_;
  double bytes_ = 0;
};

}  // namespace bndbm
