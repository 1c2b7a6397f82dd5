#include <algorithm>

#include "torch_ops/cuda/launch.h"

namespace bndbm::ops::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kWarp = 32;

// Kernels stride over what the grid does not cover.
unsigned blocks_for(int64_t threads) {
  return static_cast<unsigned>(std::clamp<int64_t>((threads + kThreads - 1) / kThreads, 1, 65535));
}

__device__ int64_t thread_index() { return int64_t{blockIdx.x} * kThreads + threadIdx.x; }

__device__ int64_t thread_count() { return int64_t{gridDim.x} * kThreads; }

__global__ void draw(const float* input, bool is_signal, int64_t size, int64_t units, int64_t seed,
                     int64_t first_row, float* states) {
  for (int64_t i = thread_index(); i < size; i += thread_count()) {
    const float probability = is_signal ? element::sigmoid(input[i]) : input[i];
    states[i] =
        element::draw(probability, element::row_key(seed, first_row + i / units), i % units);
  }
}

// One warp sums one row.
__global__ void softplus_sum(const float* signal, int64_t rows, int64_t units, double* sums) {
  const unsigned lane = threadIdx.x % kWarp;
  for (int64_t row = thread_index() / kWarp; row < rows; row += thread_count() / kWarp) {
    double total = 0;
    for (int64_t unit = lane; unit < units; unit += kWarp) {
      total += element::softplus(signal[row * units + unit]);
    }
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      total += __shfl_down_sync(0xffffffff, total, distance);
    }
    if (lane == 0) {
      sums[row] = total;
    }
  }
}

__global__ void ascend(float* parameter, const float* gradient, float* velocity, int64_t size,
                       element::Ascent ascent) {
  for (int64_t i = thread_index(); i < size; i += thread_count()) {
    element::ascend(parameter[i], gradient[i], velocity == nullptr ? nullptr : velocity + i,
                    ascent);
  }
}

}  // namespace

cudaError_t launch_draw(const float* input, bool is_signal, int64_t rows, int64_t units,
                        int64_t seed, int64_t first_row, float* states, cudaStream_t stream) {
  draw<<<blocks_for(rows * units), kThreads, 0, stream>>>(input, is_signal, rows * units, units,
                                                          seed, first_row, states);
  return cudaGetLastError();
}

cudaError_t launch_softplus_sum(const float* signal, int64_t rows, int64_t units, double* sums,
                                cudaStream_t stream) {
  softplus_sum<<<blocks_for(rows * kWarp), kThreads, 0, stream>>>(signal, rows, units, sums);
  return cudaGetLastError();
}

cudaError_t launch_ascend(float* parameter, const float* gradient, float* velocity, int64_t size,
                          element::Ascent ascent, cudaStream_t stream) {
  ascend<<<blocks_for(size), kThreads, 0, stream>>>(parameter, gradient, velocity, size, ascent);
  return cudaGetLastError();
}

}  // namespace bndbm::ops::cuda
