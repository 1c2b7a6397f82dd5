#include "src/training/adam.h"

#include <torch/autograd.h>

namespace bndbm {

void adam_step(Loop& loop, std::vector<Gradient> gradients, double rate) {
  const at::NoGradGuard no_grad;
  std::vector<at::Tensor*> parts;
  parts.reserve(gradients.size());
  for (Gradient& gradient : gradients) {
    parts.push_back(&gradient.ascent);
  }
  loop.sum(parts);
  ++loop.memory.steps;
  for (const auto& [parameter, ascent] : gradients) {
    // The fused kernel walks all its tensors in the order of their memory.
    const at::Tensor aligned =
        ascent.strides() == parameter.strides() ? ascent : at::empty_like(parameter).copy_(ascent);
    const at::Tensor count = at::full({}, loop.memory.steps, parameter.options().dtype(at::kFloat));
    at::_fused_adamw_({parameter}, {aligned}, {loop.kept("mean", parameter)},
                      {loop.kept("square", parameter)}, {}, {count}, rate, /*beta1=*/0.9,
                      /*beta2=*/0.999, parameter.dim() > 1 ? loop.options().weight_decay() : 0,
                      /*eps=*/1e-8, /*amsgrad=*/false, /*maximize=*/true);
  }
}

std::vector<Gradient> ascents_of(const at::Tensor& objective, const torch::nn::Module& model) {
  Tensors learning = model.parameters();
  std::erase_if(learning, [](const at::Tensor& parameter) { return !parameter.requires_grad(); });
  TORCH_CHECK(!learning.empty(), "every parameter is frozen, so there is nothing to train");
  const Tensors found = torch::autograd::grad({objective}, learning, {}, /*retain_graph=*/false,
                                              /*create_graph=*/false, /*allow_unused=*/true);
  std::vector<Gradient> gradients;
  gradients.reserve(found.size());
  for (size_t index = 0; index < found.size(); ++index) {
    gradients.push_back(
        {learning[index], found[index].defined() ? found[index] : at::zeros_like(learning[index])});
  }
  return gradients;
}

}  // namespace bndbm
