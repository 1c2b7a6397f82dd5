#include "src/training/adam.h"

#include <torch/autograd.h>

#include "torch_ops/guards.h"

namespace bndbm {

void adam_update(Loop& loop, const at::Tensor& parameter, const at::Tensor& values,
                 const at::Tensor& ascent, const AdamStep& step) {
  // The fused kernel walks all its tensors in the order of their memory.
  const at::Tensor aligned =
      ascent.strides() == values.strides() ? ascent : at::empty_like(values).copy_(ascent);
  at::_fused_adamw_(
      {values}, {aligned}, {loop.kept("mean", parameter)}, {loop.kept("square", parameter)}, {},
      {at::full({}, step.count, parameter.options().dtype(at::kFloat))}, step.rate,
      /*beta1=*/step.momentum,
      /*beta2=*/0.999, step.decay, /*eps=*/1e-8, /*amsgrad=*/false, /*maximize=*/true);
}

void adam_step(Loop& loop, std::vector<Gradient> gradients, double rate) {
  const PlainMath plain_math;
  std::vector<at::Tensor*> parts;
  parts.reserve(gradients.size());
  for (Gradient& gradient : gradients) {
    parts.push_back(&gradient.ascent);
  }
  loop.sum(parts);
  ++loop.memory.steps;
  for (const auto& [parameter, ascent] : gradients) {
    adam_update(loop, parameter, parameter, ascent,
                {.count = loop.memory.steps,
                 .rate = rate,
                 .decay = parameter.dim() > 1 ? loop.options().weight_decay() : 0});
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
