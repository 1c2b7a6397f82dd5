// Bayesian networks of discrete variables. They work on the CPU, in float64.
#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>
#include <bndbm/export.h>
#include <bndbm/schema.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace bndbm {

struct Variable {
  std::string name;
  std::vector<std::string> states;
  std::vector<std::string> parents = {};
  /// p(state | parents), [states of each parent..., own states]. If undefined, it is uniform.
  at::Tensor table = {};
};

/// The observed state of some variables, by their names.
using Evidence = std::map<std::string, std::string>;

struct WeightedPosterior {
  at::Tensor probabilities;
  double effective_samples = 0;  ///< The unweighted samples that the weighted ones are worth.
};

struct BayesFit {
  /// Before each step of EM and after the last, a row's mean log-likelihood plus its share of the
  /// prior's. It never falls, but for rounding. Complete rows need no steps.
  std::vector<double> objectives;
  bool converged = true;  ///< False if 1,000 steps were too few.
};

/// Rows of `states` hold one state number for each variable, in the order of `variables()`, or
/// `kMissing` for a gap. A name that matches nothing exactly may differ in letter case.
class BNDBM_API BayesianNetwork {
 public:
  /// Throws for a cycle, an unknown parent, or a table of the wrong shape or with a row that does
  /// not sum to 1. Rows within 0.0005 a state of that are rescaled.
  explicit BayesianNetwork(std::vector<Variable> variables, std::string name = "unknown");

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Variable>& variables() const { return variables_; }
  [[nodiscard]] int64_t index_of(const std::string& variable) const;
  [[nodiscard]] const std::vector<int64_t>& parents_of(int64_t index) const {
    return parents_.at(index);
  }

  /// log p of each row, [rows], with its gaps summed out.
  [[nodiscard]] at::Tensor log_joint(const at::Tensor& states) const;

  /// Ancestral samples, int32 [count, variables].
  [[nodiscard]] at::Tensor sample(int64_t count,
                                  const std::optional<at::Generator>& generator = {}) const;

  /// Replaces each table by its posterior mean under a Dirichlet prior of `prior` counts in each
  /// cell. With 0 it is the maximum-likelihood table, whose unseen rows are uniform. The counts of
  /// rows with gaps are expected ones, found by EM.
  BayesFit fit(const at::Tensor& states, double prior = 1);

  /// Whether the graph makes `first` independent of `second` once `given` are known.
  [[nodiscard]] bool d_separated(const std::vector<std::string>& first,
                                 const std::vector<std::string>& second,
                                 const std::vector<std::string>& given = {}) const;

  /// The joint posterior, [states of each target...], by variable elimination. Throws if the
  /// evidence is impossible or, before it allocates, if it would need more than `memory_limit`
  /// bytes.
  [[nodiscard]] at::Tensor posterior(const std::vector<std::string>& targets,
                                     const Evidence& evidence = {},
                                     int64_t memory_limit = int64_t{1} << 30) const;

  /// An estimate of the same from weighted samples, for a network of any size.
  [[nodiscard]] WeightedPosterior likelihood_weighting(
      const std::vector<std::string>& targets, const Evidence& evidence, int64_t samples,
      const std::optional<at::Generator>& generator = {}) const;

 private:
  void link();
  void sort();
  void check_table(int64_t index);

  std::string name_;
  std::vector<Variable> variables_;
  std::map<std::string, int64_t> places_;
  std::vector<std::vector<int64_t>> parents_;
  std::vector<int64_t> order_;  ///< Parents before their children.
};

}  // namespace bndbm
