#include "src/training/logistic.h"

#include <bndbm/ops.h>
#include <torch/optim/lbfgs.h>

#include "torch_ops/guards.h"

namespace bndbm {

Logistic::Logistic(const at::Tensor& features, at::Tensor labels, int64_t classes)
    : center_(features.mean(0, false, at::promote_types(features.scalar_type(), at::kFloat))),
      centered_(features - center_),
      labels_(std::move(labels)),
      classes_(classes) {
  // The weights lie in the span of the rows, which is the smaller where there are few.
  if (centered_.size(0) < centered_.size(1)) {
    const auto [left, values, right] =
        at::linalg_svd(centered_.to(at::kDouble), /*full_matrices=*/false);
    variances_ = values.square() / centered_.size(0);
    directions_ = right.t();
  } else {
    std::tie(variances_, directions_) =
        at::linalg_eigh(centered_.t().mm(centered_).to(at::kDouble) / centered_.size(0));
  }
}

// L-BFGS works on whitened coordinates, where it needs several times fewer iterations.
at::Tensor Logistic::fit(double penalty, const at::Tensor& numbers, int64_t most_iterations) const {
  constexpr double kTypicalCurvature = 0.02;
  const at::Tensor features = numbers.defined() ? centered_.index_select(0, numbers) : centered_;
  const at::Tensor labels = numbers.defined() ? labels_.index_select(0, numbers) : labels_;
  const int64_t rows = features.size(0);
  const int64_t inputs = features.size(1);
  // For two classes scikit-learn penalizes one vector, the difference of the two here.
  penalty *= (classes_ == 2 ? 2.0 : 1.0) / static_cast<double>(rows);
  const at::Tensor basis =
      at::block_diag({directions_ * (kTypicalCurvature * variances_.clamp_min(0) + penalty).rsqrt(),
                      directions_.new_full({1, 1}, 1 / std::sqrt(kTypicalCurvature))});
  const at::Tensor targets = at::one_hot(labels, classes_).t().to(features.dtype()).contiguous();

  at::Tensor coordinates = basis.new_zeros({basis.size(1), classes_}).requires_grad_();
  torch::optim::LBFGS optimizer({coordinates}, torch::optim::LBFGSOptions(1)
                                                   .max_iter(most_iterations)
                                                   .history_size(20)
                                                   .tolerance_grad(1e-4)
                                                   .tolerance_change(1e-7)
                                                   .line_search_fn("strong_wolfe"));
  optimizer.step([&] {
    const PlainMath plain_math;
    const at::Tensor all = basis.mm(coordinates);
    const at::Tensor weights = all.slice(0, 0, inputs);
    const at::Tensor logits =
        ops::product(features, weights.to(features.dtype()), all[inputs].to(features.dtype()));
    const at::Tensor logs = logits.t().contiguous().log_softmax(0);
    const at::Tensor residual = (logs.exp() - targets) / rows;
    const at::Tensor slope = residual.mm(features).t() + penalty * weights;
    coordinates.mutable_grad() =
        basis.t().mm(at::cat({slope, residual.sum(1, false, at::kDouble).unsqueeze(0)}));
    return penalty / 2 * weights.square().sum() - (logs * targets).sum(at::kDouble) / rows;
  });
  at::Tensor all = basis.mm(coordinates.detach()).to(features.dtype());
  all[-1].sub_(center_.matmul(all.slice(0, 0, -1)));
  return all;
}

}  // namespace bndbm
