#include "src/inference/links.h"

#include <ATen/ATen.h>

namespace bndbm {

Links::Links(at::TensorList weights)
    : up_(weights.vec()),
      down_(c10::fmap(weights, [](const at::Tensor& weight) { return weight.t().contiguous(); })) {}

at::Tensor Links::signal(const Tensors& states, size_t layer, const at::Tensor& bias) const {
  at::Tensor total = bias;
  const auto add = [&total](const at::Tensor& source, const at::Tensor& weight) {
    total = total.dim() == 1 ? ops::product(source, weight, total)
                             : ops::product(source, weight).add_(total);
  };
  if (layer > 0) {
    add(states[layer - 1], up_[layer - 1]);
  }
  if (layer < down_.size()) {
    add(states[layer + 1], down_[layer]);
  }
  return total;
}

}  // namespace bndbm
