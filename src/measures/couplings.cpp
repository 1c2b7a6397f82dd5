// Couplings as the second derivatives of log p(v), which are W Cov(h | v) Wᵀ (Tubiana, Cocco and
// Monasson, 2019).
#include <bndbm/measures/couplings.h>

#include "src/engine/gaps.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

// Of the first hidden layer given a row, averaged over the model's own rows. Two chains on each row
// show the part that comes from the layers above.
at::Tensor hidden_covariance(const engine::Machine& machine, const at::Tensor& rows,
                             RandomKey key) {
  constexpr int64_t kSweeps = 40;
  const auto means_of = [&](int64_t chain) {
    return machine.conditional(annealed_chains(machine, rows, kSweeps, key.fork(chain)).states(), 1)
        .to(at::kDouble);
  };
  const at::Tensor means = means_of(0);
  const at::Tensor apart = means - means_of(1);
  const ValueRange range = machine.units[1]->range();
  return ((means - range.least) * (range.most - means)).mean(0).diag() +
         apart.t().mm(apart) / (2 * rows.size(0));
}

// One column's weights, such that the norm of their coupling with another's is its strength.
at::Tensor in_gauge(const at::Tensor& weights, const at::Tensor& means, const at::Tensor& variances,
                    bool is_place) {
  if (is_place) {
    const at::Tensor letters = weights.slice(0, 1);
    return letters - letters.mean(0);
  }
  // A table's states count by how often they come.
  const at::Tensor shares = means.unsqueeze(1);
  return weights.size(0) == 1 ? weights * variances.abs().sqrt()
                              : (weights - (shares * weights).sum(0)) * shares.sqrt();
}

}  // namespace

at::Tensor couplings(const DBM& model, const std::optional<at::Generator>& generator) {
  constexpr int64_t kSamples = 1000;
  constexpr int64_t kSweeps = 500;
  TORCH_CHECK(model->has_energy(), kNoEnergy);
  const Schema& schema = model->options.schema();
  std::vector<int64_t> sizes = schema.types.empty()
                                   ? model->options.groups()
                                   : c10::fmap(schema.types, std::mem_fn(&ColumnType::count_units));
  sizes.resize(sizes.empty() ? model->options.sizes()[0] : sizes.size(), 1);
  const int64_t count = std::ssize(sizes);
  TORCH_CHECK(count >= 2 && count <= kMostCoupledColumns, "couplings need from 2 to ",
              kMostCoupledColumns, " columns, and the model has ", count);

  const PlainMath plain_math;
  const engine::Machine machine = fold(*model);
  const at::Tensor rows = inference_input(*model, model->sample(kSamples, kSweeps, generator));
  const at::Tensor covariance = hidden_covariance(machine, rows, RandomKey::from(generator)).cpu();
  Tensors weights =
      machine.connections[0]->weight.to(at::kCPU, at::kDouble).split_with_sizes(sizes);
  const Tensors means = machine.means[0].to(at::kCPU, at::kDouble).split_with_sizes(sizes);
  const Tensors variances =
      visible_variances(*model).to(at::kCPU, at::kDouble).split_with_sizes(sizes);
  for (int64_t column = 0; column < count; ++column) {
    weights[column] =
        in_gauge(weights[column], means[column], variances[column], !schema.alphabet.empty());
    sizes[column] = weights[column].size(0);
  }
  const at::Tensor all = at::cat(weights);
  const at::Tensor owners = at::repeat_interleave(at::tensor(sizes));
  at::Tensor strengths = at::zeros({count, count}, at::kDouble);
  for (int64_t column = 0; column < count; ++column) {
    strengths[column].index_add_(0, owners,
                                 weights[column].mm(covariance).mm(all.t()).square().sum(0));
  }
  strengths = strengths.sqrt().triu(1);
  strengths = strengths + strengths.t();
  if (!schema.alphabet.empty()) {
    // The average product correction (Dunn, Wahl and Gloor, 2008).
    const at::Tensor totals = strengths.sum(0);
    strengths -= at::outer(totals, totals) / totals.sum().clamp_min(1e-300) * count / (count - 1);
  }
  return strengths.fill_diagonal_(0);
}

}  // namespace bndbm
