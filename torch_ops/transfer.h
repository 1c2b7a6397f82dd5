#pragma once

#include <ATen/ops/empty.h>

namespace bndbm {

/// `tensor.to(device)` with no wait for a GPU, which a copy from pageable memory would bring.
inline at::Tensor sent_to(const at::Tensor& tensor, at::Device device) {
  if (!tensor.is_cpu() || !device.is_cuda()) {
    return tensor.to(device);
  }
  // Even a pinned tensor is copied first: its owner may refill it before the GPU has read it.
  const at::Tensor pinned = at::empty(tensor.sizes(), tensor.options().pinned_memory(true));
  return pinned.copy_(tensor).to(device, tensor.scalar_type(), /*non_blocking=*/true);
}

}  // namespace bndbm
