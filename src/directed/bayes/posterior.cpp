// Exact posteriors, and the reason why some evidence has none.
#include <ATen/ATen.h>
#include <fmt/format.h>

#include "src/directed/bayes/elimination.h"

namespace bndbm {
namespace {

Elimination plan_for(const BayesianNetwork& network, const Query& query) {
  const std::vector<bool> relevant = query.relevant(network);
  std::vector<int64_t> tables;
  for (int64_t index = 0; index < std::ssize(relevant); ++index) {
    tables.insert(tables.end(), relevant[index] ? 1 : 0, index);
  }
  std::vector<int32_t> states(relevant.size(), kMissing);
  for (const auto& [index, state] : query.observed) {
    states[index] = static_cast<int32_t>(state);
  }
  return {network, tables, states.data(), query.targets};
}

bool rules_out(const Tables& results) { return std::isinf(std::ranges::max(results.back())); }

// The observations in the conflicting `tables`. While that is cheap, each without which the rest is
// still impossible is dropped too.
Query conflict_in(const BayesianNetwork& network, const Query& query, const Tables& logs,
                  const std::vector<int64_t>& tables, double memory_limit) {
  constexpr size_t kMostVariableVisits = 100'000;
  Query conflict = query;
  conflict.targets.clear();
  conflict.observed.clear();
  for (const int64_t table : tables) {
    for (const int64_t member : family_of(network, table)) {
      if (query.observed.contains(member)) {
        conflict.observed[member] = query.observed.at(member);
      }
    }
  }
  if (conflict.observed.size() * network.variables().size() > kMostVariableVisits) {
    return conflict;
  }
  for (const auto& [index, state] : std::map(conflict.observed)) {
    conflict.observed.erase(index);
    const Elimination rest = plan_for(network, conflict);
    if (rest.bytes() > memory_limit || !rules_out(rest.run(logs))) {
      conflict.observed[index] = state;
    }
  }
  return conflict;
}

}  // namespace

at::Tensor BayesianNetwork::posterior(const std::vector<std::string>& targets,
                                      const Evidence& evidence, int64_t memory_limit) const {
  const Query query(*this, targets, evidence);
  const Elimination elimination = plan_for(*this, query);
  const auto limit = static_cast<double>(memory_limit);
  TORCH_CHECK(
      elimination.bytes() <= limit,
      fmt::format(
          "exact inference would take {:.3g} MiB, and the limit is {:.4g} MiB; raise it, or "
          "sample with likelihood weighting (--method weighting)",
          elimination.bytes() / 0x1p20, limit / 0x1p20));
  const Tables logs = log_tables(*this);
  const Tables results = elimination.run(logs);
  TORCH_CHECK(!rules_out(results),
              "the evidence is impossible: the network gives probability 0 to ",
              conflict_in(*this, query, logs, elimination.conflicting_tables(logs, results), limit)
                  .evidence_text(*this));
  const at::Tensor joint = at::tensor(results.back()).view(query.shape);
  for (int64_t place = 0; place < std::ssize(query.targets); ++place) {
    if (const auto seen = query.observed.find(query.targets[place]); seen != query.observed.end()) {
      const at::Tensor others = at::arange(query.shape[place]).ne(seen->second).nonzero().flatten();
      joint.index_fill_(place, others, -INFINITY);
    }
  }
  return joint.flatten().softmax(0).view(query.shape);
}

}  // namespace bndbm
