// Tensors as the plain memory that the vector kernels take.
#pragma once

#include <ATen/core/functional.h>

#include "torch_ops/cpu/vector_kernels.h"
#include "torch_ops/kernels.h"

namespace bndbm::ops::cpu {

/// Gives a call's inputs as contiguous memory, and keeps any copies alive.
class Inputs {
 public:
  const float* vector(const Tensor& tensor) {
    return kept_.emplace_back(tensor.contiguous()).const_data_ptr<float>();
  }

  Input matrix(const Tensor& tensor) { return {vector(tensor), tensor.size(0), tensor.size(1)}; }

  std::vector<const float*> vectors(TensorList tensors) {
    return c10::fmap(tensors, [this](const Tensor& tensor) { return vector(tensor); });
  }

  std::vector<Input> matrices(TensorList tensors) {
    return c10::fmap(tensors, [this](const Tensor& tensor) { return matrix(tensor); });
  }

 private:
  Tensors kept_;
};

inline Output output(const Tensor& tensor) {
  return {tensor.data_ptr<float>(), tensor.size(0), tensor.size(1)};
}

}  // namespace bndbm::ops::cpu
