#include "src/training/group_ascent.h"

#include <numbers>

#include "src/training/adam.h"
#include "src/training/statistics.h"

namespace bndbm {
namespace {

// Adam's rate, as a share of the recipe's.
constexpr double kAdamShare = 0.3;
// A longer memory would keep pushing weights that the chains have not caught up with.
constexpr double kAdamMomentum = 0.5;

// The normal score of each bin's rank, its value with the far tails drawn in, and cosines of the
// rank that shrink as they quicken.
at::Tensor smooth_functions(const ColumnType& type, const at::Tensor& means) {
  constexpr int64_t kMostWaves = 12;
  constexpr double kTails = 4;
  const at::Tensor shares = means / means.sum();
  const at::Tensor ranks = (shares.cumsum(0) - shares / 2).unsqueeze(1);
  const at::Tensor waves = at::arange(1, std::min(kMostWaves, shares.size(0) - 2) + 1, at::kDouble);
  at::Tensor values = at::tensor(c10::fmap(type.bins, [](const Bin& bin) { return bin.mean; }));
  values /= values.abs().max().clamp_min(1e-300);
  values -= values.dot(shares);
  values /= values.square().dot(shares).sqrt().clamp_min(1e-12);
  return at::cat({at::special_ndtri(ranks).clamp(-kTails, kTails),
                  (values / kTails).asinh().unsqueeze(1) * kTails / 2,
                  std::numbers::sqrt2 * (std::numbers::pi * ranks * waves).cos() / waves},
                 1);
}

}  // namespace

GroupAscent::GroupAscent(const DBMImpl& model) : model_(model) {
  const at::Tensor& means = model.layers[0]->mean;
  int64_t first = 0;
  for (const ColumnType& type : model.options.schema().types) {
    if (type.bins.size() > 1) {
      const at::Tensor functions = smooth_functions(
          type, means.narrow(0, first, type.count_units()).to(at::kCPU, at::kDouble));
      const at::Tensor ridge = 1e-3 * at::eye(functions.size(1), at::kDouble);
      const at::Tensor inverse =
          at::linalg_solve(functions.t().mm(functions) + ridge, functions.t());
      bases_.push_back({first, functions.to(means), inverse.to(means).contiguous()});
    }
    first += type.count_units();
  }
}

void GroupAscent::start_weights() const {
  constexpr double kStartingShare = 0.2;
  const at::Tensor& weight = model_.layers[1]->weight;
  weight.mul_(model_.options.weight_std() ? 1 : kStartingShare);
  for (const Basis& basis : bases_) {
    basis.bins_in(weight).copy_(ops::product(basis.functions, basis.coefficients_in(weight)));
  }
}

void GroupAscent::ascend_weight(const at::Tensor& ascent, double rate, Loop& loop) const {
  const at::Tensor& weight = model_.layers[1]->weight;
  const double penalty = loop.options().weight_decay();
  const at::Tensor penalized = ascent.sub(weight, penalty);
  // The gradient of the square of each hidden unit's sum of magnitudes.
  const at::Tensor shares =
      weight.new_full({weight.size(0)}, 1 / static_cast<double>(weight.size(0)));
  penalized.addcmul_(weight.sign(), column_sums(weight.abs(), shares),
                     -loop.options().l1().value_or(0));
  for (const Basis& basis : bases_) {
    basis.bins_in(penalized).zero_();
    basis.coefficients_in(penalized).copy_(
        ops::product(basis.functions.t(), basis.bins_in(ascent))
            .sub_(ops::product(basis.inverse, basis.bins_in(weight)), penalty));
  }
  const at::Tensor step = bases_.empty() ? weight : at::zeros_like(weight);
  adam_update(loop, weight, step, penalized,
              {.count = loop.memory.steps + 1, .rate = rate, .momentum = kAdamMomentum});
  for (const Basis& basis : bases_) {
    basis.bins_in(step).copy_(ops::product(basis.functions, basis.coefficients_in(step)));
  }
  if (!bases_.empty()) {
    weight.add_(step);
  }
}

std::vector<Gradient> GroupAscent::ascend(const std::vector<Gradient>& gradients, double rate,
                                          Loop& loop) const {
  rate *= kAdamShare;
  std::vector<Gradient> others;
  for (const auto& [parameter, ascent] : gradients) {
    if (parameter.is_same(model_.layers[1]->weight)) {
      ascend_weight(ascent, rate, loop);
    } else if (parameter.is_same(model_.layers[0]->bias) ||
               parameter.is_same(model_.layers[1]->bias)) {
      adam_update(loop, parameter, parameter, ascent,
                  {.count = loop.memory.steps + 1, .rate = rate, .momentum = kAdamMomentum});
    } else {
      others.push_back({parameter, ascent});
    }
  }
  return others;
}

}  // namespace bndbm
