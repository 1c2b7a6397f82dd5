// Variable elimination on logarithms, so that no amount of evidence underflows.
#include <ATen/ATen.h>
#include <fmt/format.h>

#include <set>

#include "src/directed/bayes/graph.h"

namespace bndbm {
namespace {

// A product, its exponentials and their sum are alive together.
constexpr double kBytesOfAFactorCell = 3 * sizeof(double);

struct Factor {
  std::vector<int64_t> scope;  // The variable of each dimension.
  at::Tensor logs;
};

// The product of `factors`, whose variables all are in `scope`.
at::Tensor multiplied(const std::vector<Factor>& factors, const std::vector<int64_t>& scope,
                      const std::vector<int64_t>& sizes) {
  at::Tensor total =
      at::zeros(c10::fmap(scope, [&](int64_t index) { return sizes[index]; }), at::kDouble);
  for (const Factor& factor : factors) {
    const auto strides = c10::fmap(scope, [&](int64_t index) -> int64_t {
      const auto place = std::ranges::find(factor.scope, index);
      return place == factor.scope.end() ? 0 : factor.logs.stride(place - factor.scope.begin());
    });
    total += factor.logs.as_strided(total.sizes(), strides);
  }
  return total;
}

class Elimination {
 public:
  Elimination(const BayesianNetwork& network, const Query& query) : targets_(query.targets) {
    sizes_ = c10::fmap(network.variables(),
                       [](const Variable& one) -> int64_t { return std::ssize(one.states); });
    const std::vector<bool> relevant = query.relevant(network);
    for (int64_t index = 0; index < std::ssize(sizes_); ++index) {
      if (relevant[index]) {
        add_table(network, index, query.observed);
      }
    }
    for (const int64_t target : targets_) {
      if (query.observed.contains(target)) {
        factors_.push_back(
            {{target},
             at::arange(sizes_[target]).eq(query.observed.at(target)).to(at::kDouble).log()});
      }
    }
    plan();
  }

  [[nodiscard]] double bytes() const { return bytes_; }

  // log p(targets, evidence).
  at::Tensor run() {
    for (const std::vector<int64_t>& scope : steps_) {
      const auto joined = std::ranges::stable_partition(factors_, [&](const Factor& factor) {
        return std::ranges::count(factor.scope, scope[0]) == 0;
      });
      const at::Tensor logs =
          multiplied({joined.begin(), joined.end()}, scope, sizes_).logsumexp(0);
      factors_.erase(joined.begin(), joined.end());
      factors_.push_back({{scope.begin() + 1, scope.end()}, logs});
    }
    return multiplied(factors_, targets_, sizes_);
  }

 private:
  void add_table(const BayesianNetwork& network, int64_t index,
                 const std::map<int64_t, int64_t>& observed) {
    std::vector<int64_t> family = network.parents_of(index);
    family.push_back(index);
    Factor factor{{}, network.variables()[index].table};
    for (const int64_t member : family) {
      if (observed.contains(member) || sizes_[member] == 1) {
        factor.logs = factor.logs.select(std::ssize(factor.scope),
                                         sizes_[member] == 1 ? 0 : observed.at(member));
      } else {
        factor.scope.push_back(member);
      }
    }
    factors_.push_back({factor.scope, factor.logs.log()});
  }

  template <typename Scope>
  [[nodiscard]] double cells(const Scope& scope) const {
    double count = 1;
    for (const int64_t index : scope) {
      count *= static_cast<double>(sizes_[index]);
    }
    return count;
  }

  // Always sums out the variable whose product is smallest. Its neighbours include itself.
  void plan() {
    std::map<int64_t, std::set<int64_t>> neighbours;
    for (const Factor& factor : factors_) {
      for (const int64_t member : factor.scope) {
        neighbours[member].insert(factor.scope.begin(), factor.scope.end());
      }
    }
    std::set<std::pair<double, int64_t>> waiting;
    for (const auto& [index, around] : neighbours) {
      if (std::ranges::count(targets_, index) == 0) {
        waiting.emplace(cells(around), index);
      }
    }
    double largest = cells(targets_);
    double results = 0;
    while (!waiting.empty()) {
      const auto [size, index] = waiting.extract(waiting.begin()).value();
      largest = std::max(largest, size);
      results += size / static_cast<double>(sizes_[index]);
      std::vector<int64_t>& scope = steps_.emplace_back(1, index);
      std::ranges::remove_copy(neighbours[index], std::back_inserter(scope), index);
      for (const int64_t other : c10::ArrayRef(scope).slice(1)) {
        std::set<int64_t>& around = neighbours[other];
        const bool waits = waiting.erase({cells(around), other}) > 0;
        around.insert(scope.begin(), scope.end());
        around.erase(index);
        if (waits) {
          waiting.emplace(cells(around), other);
        }
      }
    }
    bytes_ = largest * kBytesOfAFactorCell + results * sizeof(double);
  }

  std::vector<int64_t> targets_;
  std::vector<int64_t> sizes_;
  std::vector<Factor> factors_;
  std::vector<std::vector<int64_t>>
      steps_;  // The scope of each product, whose first is summed out.
  double bytes_ = 0;
};

bool is_impossible(const at::Tensor& logs) { return std::isinf(logs.max().item<double>()); }

// Drops each observation without which the rest is still impossible.
Query smallest_conflict(const BayesianNetwork& network, Query query, int64_t memory_limit) {
  for (const auto& [index, state] : std::map(query.observed)) {
    query.observed.erase(index);
    Elimination rest(network, query);
    if (rest.bytes() > static_cast<double>(memory_limit) || !is_impossible(rest.run())) {
      query.observed[index] = state;
    }
  }
  return query;
}

}  // namespace

at::Tensor BayesianNetwork::posterior(const std::vector<std::string>& targets,
                                      const Evidence& evidence, int64_t memory_limit) const {
  const Query query(*this, targets, evidence);
  Elimination elimination(*this, query);
  TORCH_CHECK(
      elimination.bytes() <= static_cast<double>(memory_limit),
      fmt::format(
          "exact inference would take {:.3g} MiB, and the limit is {:.4g} MiB; raise it, or "
          "sample with likelihood weighting (--method weighting)",
          elimination.bytes() / 0x1p20, memory_limit / 0x1p20));
  const at::Tensor logs = elimination.run();
  TORCH_CHECK(!is_impossible(logs),
              "the evidence is impossible: the network gives probability 0 to ",
              smallest_conflict(*this, query, memory_limit).evidence_text(*this));
  return logs.flatten().softmax(0).view(query.shape);
}

}  // namespace bndbm
