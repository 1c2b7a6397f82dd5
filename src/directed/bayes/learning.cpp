// The likelihood of rows that may have gaps, and the tables that raise it.
#include <ATen/ATen.h>

#include "src/directed/bayes/elimination.h"
#include "torch_ops/element.h"

namespace bndbm {
namespace {

constexpr double kMostBytesForGaps = 0x1p30;
constexpr int kMostEmSteps = 1000;
// Nats a row. Probabilities are then within about its root of their limits.
constexpr double kLeastEmGain = 1e-9;
constexpr double kSameMaximum = 1e-7;

// Takes each row apart: into the cells of the families that it gives whole, and into patches of
// gaps that tables join. Rows share most patches, so each is summed only once.
class RowParts {
 public:
  explicit RowParts(const BayesianNetwork& network)
      : network_(network), all_(network.variables().size(), true) {
    for (int64_t index = 0; index < std::ssize(all_); ++index) {
      families_.push_back(family_of(network, index));
    }
  }

  template <typename OnCell, typename OnPatch>
  void split(const int32_t* states, int64_t row, const OnCell& on_cell, const OnPatch& on_patch) {
    const auto is_gap = [states](int64_t index) { return states[index] == kMissing; };
    const bool has_gaps = std::count(states, states + all_.size(), kMissing) > 0;
    // The table of a gap that has no observed descendant sums to 1.
    const std::vector<bool> some = has_gaps ? observed_and_ancestors(states) : std::vector<bool>();
    const std::vector<bool>& relevant = has_gaps ? some : all_;
    Partition joined(has_gaps ? all_.size() : 0);
    std::vector<std::pair<int64_t, int64_t>> open;  // Tables, each with one of its gaps.
    for (int64_t table = 0; table < std::ssize(all_); ++table) {
      const std::vector<int64_t>& family = families_[table];
      const auto gap = has_gaps ? std::ranges::find_if(family, is_gap) : family.end();
      if (relevant[table] && gap == family.end()) {
        int64_t cell = 0;
        for (const int64_t member : family) {
          cell = cell * std::ssize(network_.variables()[member].states) + states[member];
        }
        on_cell(table, cell);
      } else if (relevant[table]) {
        for (const int64_t member : family) {
          joined.join(is_gap(member) ? member : *gap, *gap);
        }
        open.emplace_back(table, *gap);
      }
    }
    std::map<int64_t, std::vector<int64_t>> tables_of_patch;
    for (const auto& [table, gap] : open) {
      tables_of_patch[joined.root(gap)].push_back(table);
    }
    for (const auto& [root, tables] : tables_of_patch) {
      on_patch(patch_of(tables, states, row));
    }
  }

  std::vector<Elimination> patches;

 private:
  [[nodiscard]] std::vector<bool> observed_and_ancestors(const int32_t* states) const {
    std::vector<int64_t> observed;
    for (int64_t index = 0; index < std::ssize(all_); ++index) {
      observed.insert(observed.end(), states[index] != kMissing ? 1 : 0, index);
    }
    return with_ancestors(network_, observed);
  }

  size_t patch_of(const std::vector<int64_t>& tables, const int32_t* states, int64_t row) {
    std::vector<int32_t> key;
    for (const int64_t table : tables) {
      key.push_back(static_cast<int32_t>(table));
      for (const int64_t member : families_[table]) {
        key.push_back(states[member]);
      }
    }
    const auto [entry, is_new] = numbers_.try_emplace(std::move(key), patches.size());
    TORCH_CHECK(
        !is_new || patches.emplace_back(network_, tables, states).bytes() <= kMostBytesForGaps,
        "summing out the gaps of row ", row + 1,
        " would pass the limit of 1 GiB; fill some of them, or drop the row");
    return entry->second;
  }

  const BayesianNetwork& network_;
  std::vector<bool> all_;
  std::vector<std::vector<int64_t>> families_;
  std::map<std::vector<int32_t>, size_t> numbers_;
};

// Each cell's count, plus the prior, over those of its row. A row with no counts is uniform.
Tables log_shares(const BayesianNetwork& network, Tables counts, double prior) {
  for (size_t index = 0; index < counts.size(); ++index) {
    const int64_t states = std::ssize(network.variables()[index].states);
    for (auto row = counts[index].begin(); row != counts[index].end(); row += states) {
      const double total = std::accumulate(row, row + states, prior * static_cast<double>(states));
      std::transform(row, row + states, row, [&](double count) {
        return total > 0 ? std::log((count + prior) / total) : -std::log(states);
      });
    }
  }
  return counts;
}

class ExpectationMaximization {
 public:
  ExpectationMaximization(const BayesianNetwork& network, const at::Tensor& states, double prior)
      : network_(network),
        parts_(network),
        rows_(static_cast<double>(states.size(0))),
        prior_(prior) {
    whole_ = c10::fmap(network.variables(),
                       [](const Variable& one) { return std::vector<double>(one.table.numel()); });
    for (int64_t row = 0; row < states.size(0); ++row) {
      parts_.split(
          states.const_data_ptr<int32_t>() + row * states.size(1), row,
          [this](int64_t table, int64_t cell) { ++whole_[table][cell]; },
          [this](size_t patch) {
            weights_.resize(parts_.patches.size());
            ++weights_[patch];
          });
    }
  }

  // The counts of the last step, which with the prior make the tables.
  Tables run(BayesFit& fit) const {
    if (weights_.empty()) {
      fit.objectives.push_back(expect(log_shares(network_, whole_, prior_)).objective);
      return whole_;
    }
    // The network's own tables may be a good guess, a saddle, or rule a row out.
    const Tables from_data = climb(smooth_start(), fit);
    BayesFit own_fit;
    const Tables from_own = climb(log_tables(network_), own_fit);
    const bool keeps_own = own_fit.objectives.back() > fit.objectives.back() - kSameMaximum;
    fit = keeps_own ? own_fit : fit;
    return keeps_own ? from_own : from_data;
  }

 private:
  struct Expectation {
    Tables counts;
    double objective = 0;
  };

  Tables climb(const Tables& start, BayesFit& fit) const {
    Expectation now = expect(start);
    fit.objectives = {now.objective};
    for (int step = 1; std::isfinite(now.objective); ++step) {
      Expectation next = expect(log_shares(network_, now.counts, prior_));
      fit.objectives.push_back(next.objective);
      fit.converged = next.objective - now.objective < kLeastEmGain;
      if (fit.converged || step == kMostEmSteps) {
        break;
      }
      now = std::move(next);
    }
    return now.counts;
  }

  // The whole families' counts, and a little more that rules nothing out and breaks the symmetry of
  // a variable which is never seen.
  [[nodiscard]] Tables smooth_start() const {
    Tables counts = whole_;
    for (int64_t table = 0; table < std::ssize(counts); ++table) {
      for (int64_t cell = 0; cell < std::ssize(counts[table]); ++cell) {
        counts[table][cell] += element::uniform(element::row_key(0, table), cell);
      }
    }
    return log_shares(network_, counts, 1);
  }

  [[nodiscard]] Expectation expect(const Tables& logs) const {
    Expectation found{whole_};
    for (size_t table = 0; table < logs.size(); ++table) {
      for (size_t cell = 0; cell < logs[table].size(); ++cell) {
        const double count = whole_[table][cell] + prior_;
        found.objective += count > 0 ? count * logs[table][cell] : 0;
      }
    }
    for (size_t patch = 0; patch < weights_.size() && std::isfinite(found.objective); ++patch) {
      const Tables results = parts_.patches[patch].run(logs);
      found.objective += weights_[patch] * results.back()[0];
      parts_.patches[patch].add_counts(logs, results, weights_[patch], found.counts);
    }
    found.objective /= std::max(rows_, 1.0);
    return found;
  }

  const BayesianNetwork& network_;
  RowParts parts_;
  double rows_;
  double prior_;
  Tables whole_;
  std::vector<double> weights_;  // The rows that have each patch.
};

}  // namespace

at::Tensor BayesianNetwork::log_joint(const at::Tensor& states) const {
  const at::Tensor numbers = checked_states(*this, states);
  const Tables logs = log_tables(*this);
  RowParts parts(*this);
  std::vector<double> of_patches;
  std::vector<double> totals(numbers.size(0));
  for (int64_t row = 0; row < numbers.size(0); ++row) {
    parts.split(
        numbers.const_data_ptr<int32_t>() + row * numbers.size(1), row,
        [&](int64_t table, int64_t cell) { totals[row] += logs[table][cell]; },
        [&](size_t patch) {
          if (patch == of_patches.size()) {
            of_patches.push_back(parts.patches[patch].run(logs).back()[0]);
          }
          totals[row] += of_patches[patch];
        });
  }
  return at::tensor(totals);
}

BayesFit BayesianNetwork::fit(const at::Tensor& states, double prior) {
  TORCH_CHECK(std::isfinite(prior) && prior >= 0, "expected a prior of 0 or more counts, got ",
              prior);
  BayesFit result;
  const Tables found =
      ExpectationMaximization(*this, checked_states(*this, states), prior).run(result);
  for (size_t index = 0; index < variables_.size(); ++index) {
    at::Tensor& table = variables_[index].table;
    const at::Tensor counts = at::tensor(found[index]).view(table.sizes()) + prior;
    table = (counts / counts.sum(-1, /*keepdim=*/true)).nan_to_num(1.0 / table.size(-1));
  }
  return result;
}

}  // namespace bndbm
