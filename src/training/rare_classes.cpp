#include "src/training/rare_classes.h"

#include <ATen/ATen.h>

namespace bndbm {

at::Tensor rare_class_offsets(const at::Tensor& counts, const at::Tensor& logits,
                              const at::Tensor& labels) {
  constexpr double kRare = 4;
  constexpr double kMostCost = 0.014;
  constexpr int kSteps = 40;
  const at::Tensor own = counts.to(logits);
  const at::Tensor rarity = own.sum() / own.count_nonzero() / own;
  const at::Tensor whole = at::where((rarity > kRare) & (own > 0), rarity.log(), 0);
  // The labels say what a guess is worth without bias, and the model's probabilities with less
  // noise.
  const at::Tensor worth = (logits.softmax(1) + at::one_hot(labels, logits.size(1))) / 2;
  const auto accuracy = [&](const at::Tensor& offsets) {
    return worth.gather(1, (logits + offsets).argmax(1, true)).mean().item<double>();
  };
  const double least = accuracy(0 * whole) - kMostCost;
  int step = 0;
  while (step < kSteps && accuracy(whole * (step + 1) / kSteps) >= least) {
    ++step;
  }
  return whole * step / kSteps;
}

}  // namespace bndbm
