// The CUDA kernels, over plain device memory. Each call queues one kernel on `stream` and returns
// the launch's status without waiting.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "torch_ops/element.h"

namespace bndbm::ops::cuda {

cudaError_t launch_draw(const float* input, bool is_signal, int64_t rows, int64_t units,
                        int64_t seed, int64_t first_row, float* states, cudaStream_t stream);

cudaError_t launch_softplus_sum(const float* signal, int64_t rows, int64_t units, double* sums,
                                cudaStream_t stream);

cudaError_t launch_ascend(float* parameter, const float* gradient, float* velocity, int64_t size,
                          element::Ascent ascent, cudaStream_t stream);

}  // namespace bndbm::ops::cuda
