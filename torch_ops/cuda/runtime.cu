#include <cuda_runtime.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "torch_ops/cuda/runtime.h"

namespace bndbm::ops::cuda {
namespace {

constexpr int kWarp = 32;
// A block takes so much shared memory itself, to count what its warps list.
constexpr size_t kOwnSharedBytes = kWarp * sizeof(int);

// jobs/job.h says what a block does.
template <int kCount>
struct DeviceBlock {
  static constexpr int kThreads = kCount;

  template <typename T>
  struct Own {
    __device__ T& operator[](int /*thread*/) { return value; }
    T value;
  };

  template <typename T>
  __device__ T* take(int count) {
    T* taken = reinterpret_cast<T*>(shared);
    shared += room<T>(count);
    return taken;
  }

  template <typename Body>
  __device__ __forceinline__ void each(int count, const Body& body) const {
    for (int item = threadIdx.x; item < count; item += kThreads) {
      body(item);
    }
    __syncthreads();
  }

  template <typename Value>
  __device__ __forceinline__ int list(int count, const Value& value, Entry* entries) const {
    constexpr unsigned kAll = 0xffffffff;
    const int lane = threadIdx.x % kWarp;
    const int warp = threadIdx.x / kWarp;
    int listed = 0;
    for (int first = 0; first < count; first += kThreads) {
      const int item = first + threadIdx.x;
      const float own = item < count ? value(item) : 0;
      const unsigned votes = __ballot_sync(kAll, own != 0);
      if (lane == 0) {
        counts[warp] = __popc(votes);
      }
      __syncthreads();
      int up_to = lane < kThreads / kWarp ? counts[lane] : 0;
      for (int distance = 1; distance < kWarp; distance *= 2) {
        const int before = __shfl_up_sync(kAll, up_to, distance);
        up_to += lane >= distance ? before : 0;
      }
      const int end = listed + __shfl_sync(kAll, up_to, warp);
      if (own != 0) {
        entries[end - __popc(votes >> lane)] = {item, own};
      }
      listed += __shfl_sync(kAll, up_to, kWarp - 1);
      __syncthreads();
    }
    return listed;
  }

  __device__ void lower(int64_t* place, int64_t value) const {
    atomicMin(reinterpret_cast<long long*>(place), static_cast<long long>(value));
  }

  int64_t index;
  int* counts;
  char* shared;
};

template <typename One>
__global__ void __launch_bounds__(One::kThreads) run(const __grid_constant__ One job) {
  extern __shared__ Quad shared[];
  DeviceBlock<One::kThreads> block{blockIdx.x, reinterpret_cast<int*>(shared),
                                   reinterpret_cast<char*>(shared) + kOwnSharedBytes};
  job.run(block);
}

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    cudaGetLastError();
    throw std::runtime_error(std::string("CUDA error: ") + cudaGetErrorString(status));
  }
}

int attribute(cudaDeviceAttr name) {
  int device = 0;
  int value = 0;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&value, name, device));
  return value;
}

// Calls `use` with the parameters of the job's launch.
template <typename Use>
void with_parameters(const Job& job, const Use& use) {
  constexpr size_t kSharedWithoutAsking = 48 * 1024;
  std::visit(
      [&]<typename One>(const One& one) {
        void* argument = const_cast<One*>(&one);
        cudaKernelNodeParams parameters{};
        parameters.func = reinterpret_cast<void*>(run<One>);
        parameters.gridDim = dim3(static_cast<unsigned>(one.blocks()));
        parameters.blockDim = dim3(One::kThreads);
        parameters.sharedMemBytes = static_cast<unsigned>(one.shared_bytes() + kOwnSharedBytes);
        parameters.kernelParams = &argument;
        if (parameters.sharedMemBytes > kSharedWithoutAsking) {
          // Always the most, so that threads with different jobs cannot undo each other's request.
          check(cudaFuncSetAttribute(parameters.func, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     static_cast<int>(most_shared_bytes() + kOwnSharedBytes)));
        }
        use(parameters);
      },
      job);
}

}  // namespace

void launch(const Job& job, void* stream) {
  with_parameters(job, [&](const cudaKernelNodeParams& own) {
    check(cudaLaunchKernel(own.func, own.gridDim, own.blockDim, own.kernelParams,
                           own.sharedMemBytes, static_cast<cudaStream_t>(stream)));
  });
}

// Built node by node: capturing a stream would put limits on the host program's other threads.
std::function<void(void*)> record(const std::vector<Job>& jobs) {
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0));
  const std::shared_ptr<CUgraph_st> plan(graph, cudaGraphDestroy);
  cudaGraphNode_t last = nullptr;
  for (const Job& job : jobs) {
    with_parameters(job, [&](const cudaKernelNodeParams& own) {
      const cudaGraphNode_t before = last;
      check(cudaGraphAddKernelNode(&last, graph, &before, before == nullptr ? 0 : 1, &own));
    });
  }
  cudaGraphExec_t ready = nullptr;
  check(cudaGraphInstantiateWithFlags(&ready, graph, 0));
  return [own = std::shared_ptr<CUgraphExec_st>(ready, cudaGraphExecDestroy)](void* stream) {
    check(cudaGraphLaunch(own.get(), static_cast<cudaStream_t>(stream)));
  };
}

size_t most_shared_bytes() {
  return attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - kOwnSharedBytes;
}

int count_multiprocessors() { return attribute(cudaDevAttrMultiProcessorCount); }

void* address_for_jobs(const void* data) { return const_cast<void*>(data); }

}  // namespace bndbm::ops::cuda
