#include "src/training/linear_start.h"

#include "src/nn/checked.h"
#include "src/nn/input.h"
#include "src/training/logistic.h"

namespace bndbm {
namespace {

constexpr int64_t kMostRows = 10000;
constexpr int64_t kMostIterations = 100;

struct Member {
  size_t layer;
  at::Tensor weights;
  at::Tensor tested_logits;
};

// The shares, of 0 or more, that make the blend of `logits` [members, rows, classes] likeliest. A
// prior draws them to being equal, since few rows say little about them.
at::Tensor blend_of(const at::Tensor& logits, const at::Tensor& labels) {
  constexpr double kPrior = 2;
  constexpr int kSteps = 300;
  const int64_t members = logits.size(0);
  const auto rows = static_cast<double>(labels.size(0));
  const at::Tensor targets = at::one_hot(labels, logits.size(2));
  const at::Tensor flat = (logits - logits.mean(2, true)).flatten(1);
  at::Tensor shares = logits.new_full({members}, 1.0 / static_cast<double>(members));
  for (int step = 0; step < kSteps; ++step) {
    const at::Tensor errors = targets - shares.matmul(flat).view_as(targets).softmax(1);
    const at::Tensor slope =
        (flat.mv(errors.flatten()) - kPrior * (shares - shares.mean()) * members) / rows;
    shares *= (slope / slope.abs().max().clamp_min(1e-3) * 0.2 * (kSteps - step) / kSteps).exp();
  }
  return shares.clamp_max(2);
}

}  // namespace

void start_linearly(ClassifierImpl& model, const Rows& data, const at::Tensor& numbers,
                    const at::Tensor& labels) {
  const Tensors values = map_rows(numbers.slice(0, 0, kMostRows), [&](const at::Tensor& some) {
    return checked::layer_values(model, data.take(some));
  });
  const at::Tensor truth = labels.slice(0, 0, kMostRows);
  const std::vector<Fold> folds = folds_of(truth);
  const int64_t classes = std::ssize(model.options.classes());
  std::vector<Member> members;
  for (size_t layer = model.shortcut ? 0 : values.size() - 1; layer < values.size(); ++layer) {
    const Logistic logistic(values[layer].clone(), truth, classes);
    for (const double penalty : {1.0, 0.1}) {
      const Tensors tested = c10::fmap(folds, [&](const Fold& fold) {
        return logits_of(logistic.fit(penalty, fold.learned, kMostIterations),
                         values[layer].index_select(0, fold.tested));
      });
      members.push_back({layer, logistic.fit(penalty, {}, kMostIterations), at::cat(tested)});
    }
  }
  // No fold can learn a class that has one row, so such a row is no test.
  const at::Tensor tested = truth.index_select(
      0, at::cat(c10::fmap(folds, [](const Fold& fold) { return fold.tested; })));
  const at::Tensor fair = truth.bincount().index_select(0, tested).gt(1).nonzero().flatten();
  const at::Tensor logits =
      at::stack(c10::fmap(members, [](const Member& one) { return one.tested_logits; }));
  const at::Tensor shares =
      fair.numel() == 0 ? logits.new_full({logits.size(0)}, 1.0 / logits.size(0))
                        : blend_of(logits.index_select(1, fair), tested.index_select(0, fair));
  Tensors weights = c10::fmap(
      values, [&](const at::Tensor& one) { return one.new_zeros({one.size(1), classes}); });
  model.head->bias.zero_();
  for (int64_t index = 0; index < std::ssize(members); ++index) {
    const at::Tensor own = members[index].weights * shares[index];
    weights[members[index].layer] += own.slice(0, 0, -1);
    model.head->bias += own[-1];
  }
  model.head->weight.copy_(weights.back().t());
  if (weights.pop_back(); model.shortcut) {
    model.shortcut->weight.copy_(at::cat(weights).t());
  }
}

}  // namespace bndbm
