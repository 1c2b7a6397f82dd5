// What can be had from a small sigmoid belief network by listing its states.
#include <ATen/ATen.h>

#include "src/directed/sbn/passes.h"
#include "src/nn/input.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

constexpr int64_t kMostSbnParents = 20;

// [2^units, units], with the last unit changing fastest.
at::Tensor all_bits(int64_t units, const at::Tensor& like) {
  return at::arange(int64_t{1} << units)
      .unsqueeze(1)
      .bitwise_right_shift(at::arange(units).flip(0))
      .bitwise_and(1)
      .to(like.device(), at::kDouble);
}

at::Tensor wide_odds(const FoldedLayer& layer, const at::Tensor& from) {
  const at::Tensor bias = layer.bias.to(at::kDouble).expand({from.size(0), -1});
  return layer.weight.defined() ? bias.addmm(from, layer.weight.to(at::kDouble)) : bias;
}

// log p(to[j] | from[i]), [i, j].
at::Tensor log_transitions(const FoldedLayer& layer, const at::Tensor& from, const at::Tensor& to) {
  const at::Tensor odds = wide_odds(layer, from);
  return odds.mm(to.t()).add_(at::log_sigmoid(-odds).sum(1, /*keepdim=*/true));
}

}  // namespace

// The layers form a Markov chain, so each is summed out in turn.
at::Tensor SBNImpl::exact_log_likelihood(const at::Tensor& inputs,
                                         const at::Tensor& outputs) const {
  const FullPrecision precision;
  TORCH_CHECK(is_enumerable(options), "the exact likelihood needs hidden layers of at most ",
              kMostEnumeratedUnits, " units; estimate it by importance sampling");
  const at::Tensor first = sbn_rows(*this, inputs, options.inputs());
  const at::Tensor last = sbn_rows(*this, outputs, options.sizes().back());
  check_pairs(first.size(0), last.size(0));
  TORCH_CHECK(last.eq(last.round()).all().item<bool>(),
              "the exact likelihood needs outputs of 0 and 1");
  const FoldedSbn folded(*this);
  Tensors hidden;
  Tensors transitions;
  for (size_t index = 0; index + 1 < layers.size(); ++index) {
    hidden.push_back(all_bits(options.sizes()[index], initialized));
    if (index > 0) {
      transitions.push_back(
          log_transitions(folded.down[index], hidden[index - 1], hidden[index]).exp_());
    }
  }
  return map_rows(at::cat({first, last}, 1), [&](const at::Tensor& both) {
    const at::Tensor from = both.slice(1, 0, options.inputs()).to(at::kDouble);
    const at::Tensor to = both.slice(1, options.inputs()).to(at::kDouble);
    if (hidden.empty()) {
      return Tensors{at::log_sigmoid(wide_odds(folded.down[0], from) * (2 * to - 1)).sum(1)};
    }
    at::Tensor logs = log_transitions(folded.down[0], from, hidden[0]);
    for (const at::Tensor& transition : transitions) {
      logs = logs.exp().mm(transition).log();
    }
    return Tensors{
        (logs + log_transitions(folded.down.back(), hidden.back(), to).t()).logsumexp(1)};
  })[0];
}

BayesianNetwork SBNImpl::to_bayesian_network() const {
  const std::vector<std::string> states{"minus", "plus"};
  std::vector<Variable> variables;
  variables.reserve(options.inputs());
  std::vector<std::string> parents;
  for (int64_t unit = 0; unit < options.inputs(); ++unit) {
    variables.push_back({parents.emplace_back(c10::str("x0_", unit)), states});
  }
  const FoldedSbn folded(*this);
  for (size_t index = 0; index < layers.size(); ++index) {
    TORCH_CHECK(std::ssize(parents) <= kMostSbnParents, "SBN: a layer of ", parents.size(),
                " units would give its children tables that are too large; the limit is ",
                kMostSbnParents);
    const at::Tensor odds =
        wide_odds(folded.down[index], all_bits(std::ssize(parents), initialized));
    const std::vector<int64_t> shape(parents.size() + 1, 2);
    std::vector<std::string> names;
    for (const at::Tensor& of_unit : odds.unbind(1)) {
      names.push_back(c10::str("x", index + 1, "_", names.size()));
      variables.push_back(
          {names.back(), states, parents, at::stack({-of_unit, of_unit}, 1).sigmoid().view(shape)});
    }
    parents = names;
  }
  return BayesianNetwork(variables, "sbn");
}

}  // namespace bndbm
