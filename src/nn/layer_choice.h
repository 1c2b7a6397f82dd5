#pragma once

#include <bndbm/ops.h>

#include <string>

namespace bndbm {

/// Of the hidden `layers`, the "top" one, "all" side by side, or one by its number from 1.
at::Tensor chosen_layer(const Tensors& layers, const std::string& choice);

}  // namespace bndbm
