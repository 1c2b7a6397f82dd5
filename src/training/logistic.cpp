#include "src/training/logistic.h"

#include <bndbm/schema.h>
#include <torch/optim/lbfgs.h>

#include "src/training/loop.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

constexpr int64_t kMostExactDirections = 2000;

// By subspace iteration on some of the rows, since it only has to speed up the search.
std::pair<at::Tensor, at::Tensor> some_directions(const at::Tensor& centered) {
  constexpr int64_t kDirections = 300;
  constexpr int64_t kRowsLookedAt = 5000;
  const at::Tensor rows = centered.slice(0, 0, {}, (centered.size(0) - 1) / kRowsLookedAt + 1);
  at::Tensor basis = at::randn({rows.size(1), kDirections}, generator_for({})).to(rows);
  for (int pass = 0; pass < 2; ++pass) {
    basis = std::get<0>(at::linalg_qr(rows.t().mm(rows.mm(basis))));
  }
  const at::Tensor within = rows.mm(basis).to(at::kDouble);
  const auto [variances, turn] = at::linalg_eigh(within.t().mm(within) / rows.size(0));
  return {variances, basis.to(at::kDouble).mm(turn)};
}

struct Validated {
  double penalty;
  double loss = INFINITY;
  double sharpness = 1;  // The factor on the logits that gives that loss.
  Tensors weights = {};  // Of each fold.
};

// Goes from strong penalties to weak ones, each from the last one's weights, while that helps. Each
// counts with its logits at their best scale, or the most accurate would lose for being too sure.
Validated validate(const Logistic& logistic, const at::Tensor& features, const at::Tensor& labels,
                   double strongest) {
  constexpr int kMostPenalties = 10;
  constexpr double kRatio = 3;
  constexpr int64_t kIterations = 30;
  const std::vector<Fold> folds = folds_of(labels);
  const at::Tensor tested = at::cat(c10::fmap(folds, [](const Fold& fold) { return fold.tested; }));
  // No fold can learn a class that has one row, so such a row is no test.
  const at::Tensor truth =
      labels.where(labels.bincount().index_select(0, labels) > 1, kMissing).index_select(0, tested);
  Validated best{.penalty = strongest * kRatio, .weights = Tensors(folds.size())};
  for (int tried = 0; tried < kMostPenalties; ++tried) {
    Validated next{best.penalty / kRatio};
    Tensors parts;
    for (size_t fold = 0; fold < folds.size(); ++fold) {
      next.weights.push_back(
          logistic.fit(next.penalty, folds[fold].learned, kIterations, best.weights[fold]));
      parts.push_back(logits_of(next.weights.back(), features).index_select(0, folds[fold].tested));
    }
    for (const double sharpness : {1.0, 0.85, 0.7, 0.6, 0.5, 0.4, 1.2, 1.4, 1.7, 2.0}) {
      const auto loss =
          at::cross_entropy_loss(at::cat(parts) * sharpness, truth, {}, at::Reduction::Sum)
              .item<double>();
      next.sharpness = loss < next.loss ? sharpness : next.sharpness;
      next.loss = std::min(loss, next.loss);
    }
    if (next.loss >= best.loss) {
      break;
    }
    best = next;
  }
  return best;
}

}  // namespace

Logistic::Logistic(const at::Tensor& features, at::Tensor labels, int64_t classes)
    : center_(features.mean(0)),
      centered_(features.sub_(center_)),
      labels_(std::move(labels)),
      classes_(classes) {
  if (centered_.size(1) > kMostExactDirections) {
    std::tie(variances_, directions_) = some_directions(centered_);
    other_variance_ = std::max(variances_[0].item<double>() / 2, 0.0);
  } else if (centered_.size(0) < centered_.size(1)) {
    // The weights lie in the span of the rows, which is the smaller where there are few.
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
at::Tensor Logistic::fit(double penalty, const at::Tensor& numbers, int64_t most_iterations,
                         const at::Tensor& start) const {
  constexpr double kTypicalCurvature = 0.02;
  const at::Tensor& features = centered_;
  const int64_t rows = numbers.defined() ? numbers.size(0) : features.size(0);
  // Rows that do not count have no share, since a copy of the others could fill the memory.
  const at::Tensor shares = features.new_full({features.size(0)}, numbers.defined() ? 0 : 1);
  (numbers.defined() ? shares.index_fill_(0, numbers, 1) : shares).div_(rows);
  const int64_t inputs = features.size(1);
  // For two classes scikit-learn penalizes one vector, the difference of the two here.
  penalty *= (classes_ == 2 ? 2.0 : 1.0) / static_cast<double>(rows);
  const double other_step = 1 / std::sqrt(kTypicalCurvature * other_variance_ + penalty);
  const at::Tensor steps =
      (kTypicalCurvature * variances_.clamp_min(0) + penalty).rsqrt().unsqueeze(1) - other_step;
  const auto whitened = [&](const at::Tensor& all) {
    const at::Tensor own = all.slice(0, 0, inputs);
    return at::cat({own.addmm(directions_, steps * directions_.t().mm(own), other_step),
                    all.slice(0, inputs) / std::sqrt(kTypicalCurvature)});
  };
  const at::Tensor targets = at::one_hot(labels_, classes_).t().to(features.dtype()).contiguous();
  const at::Tensor origin = directions_.new_zeros({inputs + 1, classes_});
  if (start.defined()) {
    origin.copy_(start)[-1].add_(center_.matmul(start.slice(0, 0, -1)));
  }

  at::Tensor coordinates = at::zeros_like(origin).requires_grad_();
  torch::optim::LBFGS optimizer({coordinates}, torch::optim::LBFGSOptions(1)
                                                   .max_iter(most_iterations)
                                                   .history_size(20)
                                                   .tolerance_grad(1e-4)
                                                   .tolerance_change(1e-7)
                                                   .line_search_fn("strong_wolfe"));
  optimizer.step([&] {
    const PlainMath plain_math;
    const at::Tensor all = origin + whitened(coordinates);
    const at::Tensor weights = all.slice(0, 0, inputs);
    const at::Tensor logits =
        ops::product(features, weights.to(features.dtype()), all[inputs].to(features.dtype()));
    const at::Tensor logs = logits.t().contiguous().log_softmax(0);
    const at::Tensor residual = (logs.exp() - targets) * shares;
    const at::Tensor slope = residual.mm(features).t() + penalty * weights;
    coordinates.mutable_grad() =
        whitened(at::cat({slope, residual.sum(1, false, at::kDouble).unsqueeze(0)}));
    return penalty / 2 * weights.square().sum() - (logs * targets * shares).sum(at::kDouble);
  });
  at::Tensor all = (origin + whitened(coordinates.detach())).to(features.dtype());
  all[-1].sub_(center_.matmul(all.slice(0, 0, -1)));
  return all;
}

std::vector<Fold> folds_of(const at::Tensor& labels) {
  constexpr int64_t kEnoughRowsTested = 1500;
  const int64_t rows = labels.size(0);
  const int64_t count = std::min<int64_t>(rows <= 300 ? 10 : 5, rows);
  const at::Tensor order = labels.argsort(/*stable=*/true, 0);
  std::vector<Fold> folds;
  for (int64_t fold = 0; fold < count && fold * rows / count < kEnoughRowsTested; ++fold) {
    const at::Tensor tested = order.slice(0, fold, rows, count);
    folds.push_back(
        {at::ones_like(labels).index_fill_(0, tested, rows > 1 ? 0 : 1).nonzero().flatten(),
         tested});
  }
  return folds;
}

at::Tensor feature_spreads(const at::Tensor& features) {
  constexpr double kLeastShare = 0.05;
  constexpr int64_t kRowsAtOnce = 256;
  const at::Tensor mean = features.mean(0);
  at::Tensor variances = at::zeros_like(mean);
  for (const at::Tensor& rows : features.split(kRowsAtOnce)) {
    variances += (rows - mean).square_().sum(0) / features.size(0);
  }
  return (variances + kLeastShare * kLeastShare * variances.mean() + 1e-12).sqrt();
}

at::Tensor validated_logistic(at::Tensor features, const at::Tensor& labels, int64_t classes) {
  constexpr int64_t kMostIterations = 100;
  const at::Tensor mean = features.mean(0);
  const at::Tensor spreads = feature_spreads(features);
  features.sub_(mean).div_(spreads);
  const auto strongest = static_cast<double>(features.size(1));
  at::Tensor span;
  if (features.size(0) <= std::min(kMostExactDirections, features.size(1))) {
    std::tie(span, features) = at::linalg_qr(features.t());
    features = features.t().contiguous();
  }
  const Logistic logistic(features, labels, classes);
  const Validated best = validate(logistic, features, labels, strongest);
  const at::Tensor found =
      logistic.fit(best.penalty, {}, kMostIterations, best.weights[0]) * best.sharpness;
  const at::Tensor slopes = found.slice(0, 0, -1);
  const at::Tensor weights = (span.defined() ? span.mm(slopes) : slopes) / spreads.unsqueeze(1);
  return at::cat({weights, found.slice(0, -1) - mean.matmul(weights)});
}

}  // namespace bndbm
