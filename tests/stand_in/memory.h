// A stand-in tensor is a CPU tensor under another device and a spoiled address.
#pragma once

#include <ATen/core/Tensor.h>

namespace bndbm::stand_in {

/// The CPU tensor on the same memory.
at::Tensor on_host(const at::Tensor& tensor);

/// The reverse, on the storage of one of the `known` stand-in tensors if `host` shares it.
at::Tensor on_device(const at::Tensor& host, at::Device device, at::TensorList known = {});

/// Gives `tensor` the shape and memory that an op has left `host` with.
void follow(const at::Tensor& tensor, const at::Tensor& host);

c10::Allocator* pinned_allocator();
bool is_pinned(const void* address);

}  // namespace bndbm::stand_in
