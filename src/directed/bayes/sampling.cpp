#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <bndbm/ops.h>

#include "src/directed/bayes/graph.h"
#include "torch_ops/element.h"

namespace bndbm {
namespace {

// Draws whole rows from the counter-based stream, so that threads do not change them.
class AncestralSampler {
 public:
  AncestralSampler(const BayesianNetwork& network, const std::vector<int64_t>& order,
                   const std::map<int64_t, int64_t>& observed, RandomKey key)
      : seed_(key.seed) {
    for (const int64_t index : order) {
      const at::Tensor& table = network.variables()[index].table;
      const bool is_observed = observed.contains(index);
      // Dividing by the total makes the last bound, and those of impossible last states, exactly 1.
      const at::Tensor sums = table.cumsum(-1);
      const at::Tensor values = is_observed ? table.log() : sums / sums.narrow(-1, -1, 1) * 0x1p32;
      const double* first = values.const_data_ptr<double>();
      Node& node = nodes_.emplace_back(Node{index,
                                            table.size(-1),
                                            is_observed ? observed.at(index) : -1,
                                            {},
                                            {first, first + values.numel()}});
      for (const int64_t parent : network.parents_of(index)) {
        node.strides.emplace_back(parent, table.stride(std::ssize(node.strides)));
      }
    }
  }

  // Fills `states`, and returns the log-probability of the observed ones given their parents.
  double draw(int64_t row, int32_t* states) const {
    const element::Key key = element::row_key(seed_, row);
    double log_weight = 0;
    for (const Node& node : nodes_) {
      const double* values = node.values.data();
      for (const auto& [parent, stride] : node.strides) {
        values += states[parent] * stride;
      }
      int64_t state = std::max<int64_t>(node.observed, 0);
      if (node.observed >= 0) {
        log_weight += values[state];
      } else {
        const double uniform = element::mix(static_cast<uint32_t>(node.index), key) + 0.5;
        constexpr int64_t kMostToScan = 32;
        if (node.states > kMostToScan) {
          state = std::lower_bound(values, values + node.states - 1, uniform) - values;
        } else {
          state = std::count_if(values, values + node.states - 1,
                                [uniform](double bound) { return uniform > bound; });
        }
      }
      states[node.index] = static_cast<int32_t>(state);
    }
    return log_weight;
  }

 private:
  struct Node {
    int64_t index;
    int64_t states;
    int64_t observed;                                  // Its state, or -1.
    std::vector<std::pair<int64_t, int64_t>> strides;  // Of each parent in `values`.
    std::vector<double> values;  // Log-probabilities if observed, else cumulative ones times 2^32.
  };

  int64_t seed_;
  std::vector<Node> nodes_;
};

constexpr int64_t kRowsForAThread = 1024;
constexpr int64_t kMostPosteriorCells = int64_t{1} << 26;

}  // namespace

at::Tensor BayesianNetwork::sample(int64_t count,
                                   const std::optional<at::Generator>& generator) const {
  TORCH_CHECK(count >= 1, "expected a count of 1 or more, got ", count);
  const AncestralSampler sampler(*this, order_, {}, RandomKey::from(generator));
  at::Tensor states = at::empty({count, std::ssize(variables_)}, at::kInt);
  int32_t* cells = states.data_ptr<int32_t>();
  at::parallel_for(0, count, kRowsForAThread, [&](int64_t first, int64_t end) {
    for (int64_t row = first; row < end; ++row) {
      sampler.draw(row, cells + row * variables_.size());
    }
  });
  return states;
}

WeightedPosterior BayesianNetwork::likelihood_weighting(
    const std::vector<std::string>& targets, const Evidence& evidence, int64_t samples,
    const std::optional<at::Generator>& generator) const {
  TORCH_CHECK(samples >= 1, "expected 1 or more samples, got ", samples);
  const Query query(*this, targets, evidence);
  int64_t size = 1;
  for (const int64_t states : query.shape) {
    size *= states;
    TORCH_CHECK(size <= kMostPosteriorCells,
                "the targets have too many joint states; ask for fewer");
  }
  std::vector<int64_t> order = order_;
  std::erase_if(order,
                [relevant = query.relevant(*this)](int64_t index) { return !relevant[index]; });
  const AncestralSampler sampler(*this, order, query.observed, RandomKey::from(generator));

  const at::Tensor log_weights = at::empty({samples}, at::kDouble);
  const at::Tensor cells = at::zeros({samples}, at::kLong);
  at::parallel_for(0, samples, kRowsForAThread,
                   [&, log_weight = log_weights.data_ptr<double>(),
                    cell = cells.data_ptr<int64_t>()](int64_t first, int64_t end) {
                     std::vector<int32_t> states(variables_.size());
                     for (int64_t row = first; row < end; ++row) {
                       log_weight[row] = sampler.draw(row, states.data());
                       for (size_t target = 0; target < query.targets.size(); ++target) {
                         cell[row] =
                             cell[row] * query.shape[target] + states[query.targets[target]];
                       }
                     }
                   });
  TORCH_CHECK(std::isfinite(log_weights.max().item<double>()), "none of ", samples,
              " samples agrees with ", query.evidence_text(*this),
              ", so that evidence is impossible or needs more samples");
  const at::Tensor weights = log_weights.softmax(0);
  return {cells.bincount(weights, size).view(query.shape), 1 / weights.dot(weights).item<double>()};
}

}  // namespace bndbm
