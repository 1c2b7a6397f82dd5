// The signs of a ruined run. Both checks wait for the device, so no single step makes them.
#pragma once

#include <bndbm/nn/dbm.h>

namespace bndbm {

/// Throws if a parameter is not finite or a folded weight is larger than learning could need.
void check_weights(const DBMImpl& model, double learning_rate);

/// Throws if the model reconstructs `rows` far worse than a fair coin would.
void check_reconstruction(const DBMImpl& model, const at::Tensor& rows, double learning_rate);

}  // namespace bndbm
