#pragma once

#include <bndbm/training/gradients.h>

#include "src/training/loop.h"

namespace bndbm {

/// One step of AdamW along `gradients`, summed over the ranks. Its moments live in the loop's
/// memory, and it counts the step there.
void adam_step(Loop& loop, std::vector<Gradient> gradients, double rate);

/// Autograd's gradients of `objective`, for the parameters of `model` that learn.
std::vector<Gradient> ascents_of(const at::Tensor& objective, const torch::nn::Module& model);

}  // namespace bndbm
