#pragma once

#include <bndbm/ops.h>

namespace bndbm {

/// The weights of a stack of layers, laid out both ways for loops that use them many times.
class Links {
 public:
  explicit Links(at::TensorList weights);

  /// `bias` plus what both neighbours send to `layer`. The bias is [units] or [rows, units].
  [[nodiscard]] at::Tensor signal(const Tensors& states, size_t layer,
                                  const at::Tensor& bias) const;

 private:
  Tensors up_;
  Tensors down_;
};

}  // namespace bndbm
