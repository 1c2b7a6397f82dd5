#pragma once

#include <bndbm/training/gradients.h>

#include "src/training/directions.h"

namespace bndbm {

/// Under the `stable` recipe, slows the gradient of each γ and adds a pull towards its target. On
/// its own, that gradient takes γ to 0 and so cuts off the layer.
void steer_scales(const DBMImpl& model, const std::vector<Gradient>& gradients);

struct Rates {
  double first;  ///< Of the first weights and the biases beside them.
  double upper;
};

/// Turns a DBM's gradients into an update: penalties, momentum or Adam, and orthogonalization. With
/// `directions` it also damps the first weights and spreads those above.
void ascend(const DBMImpl& model, const std::vector<Gradient>& gradients, Rates rates, Loop& loop,
            const Directions* directions);

}  // namespace bndbm
