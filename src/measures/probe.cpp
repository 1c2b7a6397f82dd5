#include <bndbm/measures/probe.h>
#include <torch/optim/lbfgs.h>

namespace bndbm {
namespace {

void check_labelled(const char* name, const at::Tensor& features, const at::Tensor& labels) {
  TORCH_CHECK(features.dim() == 2 && features.size(0) > 0 && labels.dim() == 1 &&
                  labels.size(0) == features.size(0),
              "probe: expected ", name, " features [rows, n] and labels [rows], got ",
              features.sizes(), " and ", labels.sizes());
  TORCH_CHECK(!labels.is_floating_point() &&
                  ((labels >= 0) | (labels.to(at::kLong) == kMissing)).all().item<bool>() &&
                  labels.max().item<int64_t>() >= 0,
              "probe: expected ", name, " labels that are whole numbers from 0");
}

// Returns the weights [n + 1, classes], the last row being the intercepts, for centered `features`.
// L-BFGS works on whitened coordinates, where it needs several times fewer iterations.
at::Tensor fit_logistic(const at::Tensor& features, const at::Tensor& labels) {
  const int64_t rows = features.size(0);
  const int64_t inputs = features.size(1);
  const int64_t classes = labels.max().item<int64_t>() + 1;
  // For two classes scikit-learn penalizes one vector, the difference of the two here.
  const double penalty = (classes == 2 ? 2.0 : 1.0) / static_cast<double>(rows);
  constexpr double kTypicalCurvature = 0.02;
  const auto [values, vectors] = at::linalg_eigh(features.t().mm(features).to(at::kDouble) / rows);
  const at::Tensor basis =
      at::block_diag({vectors * (kTypicalCurvature * values.clamp_min(0) + penalty).rsqrt(),
                      vectors.new_full({1, 1}, 1 / std::sqrt(kTypicalCurvature))});
  const at::Tensor targets = at::one_hot(labels, classes).t().to(features.dtype()).contiguous();

  at::Tensor coordinates = basis.new_zeros({inputs + 1, classes}).requires_grad_();
  torch::optim::LBFGS optimizer({coordinates}, torch::optim::LBFGSOptions(1)
                                                   .max_iter(500)
                                                   .history_size(20)
                                                   .tolerance_grad(1e-4)
                                                   .tolerance_change(1e-7)
                                                   .line_search_fn("strong_wolfe"));
  optimizer.step([&] {
    const at::NoGradGuard no_grad;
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
  return basis.mm(coordinates.detach()).to(features.dtype());
}

}  // namespace

double probe(const at::Tensor& train, const at::Tensor& train_labels, const at::Tensor& test,
             const at::Tensor& test_labels) {
  check_labelled("training", train, train_labels);
  check_labelled("test", test, test_labels);
  TORCH_CHECK(test.size(1) == train.size(1), "probe: expected ", train.size(1),
              " test features, got ", test.size(1));
  const at::NoGradGuard no_grad;
  if (train_labels.min().item<int64_t>() < 0 || test_labels.min().item<int64_t>() < 0) {
    return probe(train.index({train_labels >= 0}), train_labels.index({train_labels >= 0}),
                 test.index({test_labels >= 0}), test_labels.index({test_labels >= 0}));
  }
  const at::Tensor center = train.mean(0, false, at::kFloat);
  const at::Tensor all = fit_logistic(train - center, train_labels.to(train.device(), at::kLong));
  const at::Tensor guesses = at::addmm(all[-1], test - center, all.slice(0, 0, -1)).argmax(1);
  return 100 * guesses.cpu().eq(test_labels.cpu()).mean(at::kDouble).item<double>();
}

}  // namespace bndbm
