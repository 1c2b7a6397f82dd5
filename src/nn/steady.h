#pragma once

#include <bndbm/nn/dbm.h>

#include "torch_ops/cpu/threads.h"
#include "torch_ops/kernels.h"

namespace bndbm {

/// A `Steady`, if the tuned CPU kernels do most of this model's work.
[[nodiscard]] inline std::optional<ops::cpu::Steady> steady_for(const DBMImpl& model) {
  const at::Tensor& like = model.layers.front()->bias;
  return like.is_cpu() && ops::is_tuned(like) ? std::optional<ops::cpu::Steady>(std::in_place)
                                              : std::nullopt;
}

}  // namespace bndbm
