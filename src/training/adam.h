#pragma once

#include <bndbm/training/gradients.h>

#include "src/training/loop.h"

namespace bndbm {

struct AdamStep {
  int64_t count;  ///< Of the steps so far, this one included.
  double rate;
  double momentum = 0.9;
  double decay = 0;
};

/// One step of AdamW on `values`, with the moments that the loop keeps for `parameter`, which has
/// their shape.
void adam_update(Loop& loop, const at::Tensor& parameter, const at::Tensor& values,
                 const at::Tensor& ascent, const AdamStep& step);

/// One step of AdamW along `gradients`, summed over the ranks. Its moments live in the loop's
/// memory, and it counts the step there.
void adam_step(Loop& loop, std::vector<Gradient> gradients, double rate);

/// Autograd's gradients of `objective`, for the parameters of `model` that learn.
std::vector<Gradient> ascents_of(const at::Tensor& objective, const torch::nn::Module& model);

}  // namespace bndbm
