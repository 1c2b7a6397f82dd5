#include "src/directed/bayes/elimination.h"

#include <set>

namespace bndbm {
namespace {

// A product is never held whole, but it is counted so, which also bounds the time that it takes.
constexpr double kBytesOfAProductCell = 3 * sizeof(double);
// No plan goes on past this, so that counting cells takes a bounded time.
constexpr double kHopelessCells = 1e18;

int64_t size_of(const BayesianNetwork& network, int64_t index) {
  return std::ssize(network.variables()[index].states);
}

template <typename Scope>
double cells_of(const BayesianNetwork& network, const Scope& scope) {
  double count = 1;
  for (auto next = scope.begin(); next != scope.end() && count < kHopelessCells; ++next) {
    count *= static_cast<double>(size_of(network, *next));
  }
  return std::min(count, kHopelessCells);
}

double log_sum(const std::vector<double>& logs) {
  const double largest = std::ranges::max(logs);
  double sum = 0;
  for (const double value : logs) {
    sum += std::exp(value - largest);
  }
  return std::isinf(largest) ? largest : largest + std::log(sum);
}

}  // namespace

Tables log_tables(const BayesianNetwork& network) {
  return c10::fmap(network.variables(), [](const Variable& variable) {
    return c10::fmap(c10::ArrayRef(variable.table.const_data_ptr<double>(), variable.table.numel()),
                     [](double probability) { return std::log(probability); });
  });
}

Elimination::Elimination(const BayesianNetwork& network, const std::vector<int64_t>& tables,
                         const int32_t* states, const std::vector<int64_t>& targets) {
  std::vector<Factor> factors;
  for (const int64_t table : tables) {
    Factor& factor = factors.emplace_back(Factor{true, table});
    int64_t stride = network.variables()[table].table.numel();
    for (const int64_t member : family_of(network, table)) {
      stride /= size_of(network, member);
      if (states[member] != kMissing) {
        factor.offset += states[member] * stride;
      } else if (size_of(network, member) > 1) {
        factor.scope.push_back(member);
        factor.strides.push_back(stride);
      }
    }
  }
  plan(network, std::move(factors), targets);
}

Elimination::Factor Elimination::add_step(const BayesianNetwork& network,
                                          std::vector<Factor> inputs, std::vector<int64_t> kept,
                                          std::optional<int64_t> summed) {
  std::vector<int64_t> sizes =
      c10::fmap(kept, [&](int64_t index) { return size_of(network, index); });
  Factor result{false, std::ssize(steps_), 0, kept, std::vector<int64_t>(kept.size(), 1)};
  for (size_t place = kept.size(); place-- > 1;) {
    result.strides[place - 1] = result.strides[place] * sizes[place];
  }
  sizes.push_back(summed ? size_of(network, *summed) : 1);
  kept.push_back(summed.value_or(-1));
  for (Factor& input : inputs) {
    input.strides = c10::fmap(kept, [&](int64_t index) -> int64_t {
      const auto place = std::ranges::find(input.scope, index);
      return place == input.scope.end() ? 0 : input.strides[place - input.scope.begin()];
    });
    input.scope.clear();
  }
  steps_.push_back({sizes, std::move(inputs)});
  return result;
}

// Always sums out the variable whose product is smallest. Its neighbours include itself.
void Elimination::plan(const BayesianNetwork& network, std::vector<Factor> factors,
                       const std::vector<int64_t>& targets) {
  std::map<int64_t, std::set<int64_t>> neighbours;
  std::map<int64_t, std::vector<size_t>> factors_of;
  std::vector<bool> is_used;
  const auto enter = [&](const Factor& factor) {
    for (const int64_t member : factor.scope) {
      neighbours[member].insert(factor.scope.begin(), factor.scope.end());
      factors_of[member].push_back(is_used.size());
    }
    is_used.push_back(false);
  };
  const auto take = [&](const std::vector<size_t>& numbers) {
    std::vector<Factor> taken;
    for (const size_t number : numbers) {
      taken.insert(taken.end(), is_used[number] ? 0 : 1, factors[number]);
      is_used[number] = true;
    }
    return taken;
  };
  std::ranges::for_each(factors, enter);
  std::set<std::pair<double, int64_t>> waiting;
  for (const auto& [index, around] : neighbours) {
    if (std::ranges::count(targets, index) == 0) {
      waiting.emplace(cells_of(network, around), index);
    }
  }
  double largest = cells_of(network, targets);
  while (!waiting.empty() && largest < kHopelessCells) {
    const auto [size, index] = waiting.extract(waiting.begin()).value();
    largest = std::max(largest, size);
    bytes_ += sizeof(double) * size / static_cast<double>(size_of(network, index));
    if (largest >= kHopelessCells) {
      break;
    }
    std::vector<int64_t> kept;
    std::ranges::remove_copy(neighbours[index], std::back_inserter(kept), index);
    std::vector<int64_t> waits = kept;
    std::erase_if(waits, [&](int64_t other) {
      return waiting.erase({cells_of(network, neighbours[other]), other}) == 0;
    });
    factors.push_back(add_step(network, take(factors_of[index]), kept, index));
    enter(factors.back());
    for (const int64_t other : kept) {
      neighbours[other].erase(index);
    }
    for (const int64_t other : waits) {
      waiting.emplace(cells_of(network, neighbours[other]), other);
    }
  }
  bytes_ += largest * kBytesOfAProductCell;
  if (largest < kHopelessCells) {
    std::vector<size_t> all(factors.size());
    std::iota(all.begin(), all.end(), 0);
    add_step(network, take(all), targets, std::nullopt);
  }
}

// Calls `visit(cell of the result, the product for each summed state, each input's offset)`.
template <typename Visit>
void Elimination::for_each_cell(const Step& step, const Tables& logs, const Tables& results,
                                const Visit& visit) const {
  std::vector<int64_t> offsets =
      c10::fmap(step.inputs, [](const Factor& one) { return one.offset; });
  std::vector<int64_t> digits(step.sizes.size() - 1);
  std::vector<double> terms(step.sizes.back());
  for (size_t cell = 0, turned = 1; turned > 0; ++cell) {
    std::ranges::fill(terms, 0);
    for (size_t index = 0; index < offsets.size(); ++index) {
      const Factor& input = step.inputs[index];
      const double* values =
          (input.is_table ? logs : results)[input.source].data() + offsets[index];
      for (int64_t state = 0; state < std::ssize(terms); ++state) {
        terms[state] += values[state * input.strides.back()];
      }
    }
    visit(cell, terms, offsets);
    for (turned = digits.size(); turned > 0; --turned) {
      const size_t place = turned - 1;
      const int64_t move = digits[place] + 1 < step.sizes[place] ? 1 : -digits[place];
      digits[place] += move;
      for (size_t index = 0; index < offsets.size(); ++index) {
        offsets[index] += move * step.inputs[index].strides[place];
      }
      if (move == 1) {
        break;
      }
    }
  }
}

Tables Elimination::run(const Tables& logs) const {
  Tables results(steps_.size());
  for (size_t index = 0; index < steps_.size(); ++index) {
    for_each_cell(steps_[index], logs, results,
                  [&](size_t, const std::vector<double>& terms, const std::vector<int64_t>&) {
                    results[index].push_back(log_sum(terms));
                  });
  }
  return results;
}

// A posterior is the derivative of log p(evidence) by a logarithm, so this is a backward pass
// (Darwiche, 2003).
void Elimination::add_counts(const Tables& logs, const Tables& results, double weight,
                             Tables& counts) const {
  Tables shares =
      c10::fmap(results, [](const auto& one) { return std::vector<double>(one.size()); });
  shares.back()[0] = weight;
  for (size_t index = steps_.size(); index-- > 0;) {
    const Step& step = steps_[index];
    const auto pass_back = [&](size_t cell, const std::vector<double>& terms,
                               const std::vector<int64_t>& offsets) {
      for (int64_t state = 0; state < std::ssize(terms) && shares[index][cell] > 0; ++state) {
        const double share = shares[index][cell] * std::exp(terms[state] - results[index][cell]);
        for (size_t input = 0; input < offsets.size(); ++input) {
          const Factor& factor = step.inputs[input];
          (factor.is_table
               ? counts
               : shares)[factor.source][offsets[input] + state * factor.strides.back()] += share;
        }
      }
    };
    for_each_cell(step, logs, results, pass_back);
  }
}

std::vector<int64_t> Elimination::conflicting_tables(const Tables& logs,
                                                     const Tables& results) const {
  const auto is_impossible = [](const std::vector<double>& all) {
    return std::isinf(std::ranges::max(all));
  };
  for (const Factor& input : steps_.back().inputs) {
    const bool is_constant = std::ranges::count(input.strides, 0) == std::ssize(input.strides);
    if (input.is_table && is_constant && std::isinf(logs[input.source][input.offset])) {
      return {input.source};
    }
  }
  std::vector<int64_t> tables;
  std::vector<int64_t> pending{std::ranges::find_if(results, is_impossible) - results.begin()};
  while (!pending.empty()) {
    const Step& step = steps_.at(pending.back());
    pending.pop_back();
    for (const Factor& input : step.inputs) {
      (input.is_table ? tables : pending).push_back(input.source);
    }
  }
  return tables;
}

}  // namespace bndbm
