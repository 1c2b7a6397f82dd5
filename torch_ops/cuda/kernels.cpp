// The fused CUDA kernels. The other ops are cuBLAS products, which their reference kernels reach.
#include "torch_ops/kernels.h"

#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include "torch_ops/cuda/launch.h"

namespace bndbm::ops::cuda {
namespace {

template <bool kIsSignal>
Tensor draw(const Tensor& input, int64_t seed, int64_t first_row) {
  if (!is_tuned(input)) {
    return (kIsSignal ? reference::sigmoid_draw : reference::draw)(input, seed, first_row);
  }
  const c10::cuda::CUDAGuard guard(input.device());
  Tensor states = meta::draw(input, seed, first_row);
  const Tensor dense = input.contiguous();
  C10_CUDA_CHECK(launch_draw(dense.const_data_ptr<float>(), kIsSignal, dense.size(0), dense.size(1),
                             seed, first_row, states.data_ptr<float>(),
                             c10::cuda::getCurrentCUDAStream()));
  return states;
}

Tensor softplus_sum(const Tensor& signal) {
  if (!is_tuned(signal)) {
    return reference::softplus_sum(signal);
  }
  const c10::cuda::CUDAGuard guard(signal.device());
  Tensor sums = meta::softplus_sum(signal);
  const Tensor dense = signal.contiguous();
  C10_CUDA_CHECK(launch_softplus_sum(dense.const_data_ptr<float>(), dense.size(0), dense.size(1),
                                     sums.data_ptr<double>(), c10::cuda::getCurrentCUDAStream()));
  return sums;
}

void ascend_(const Tensor& parameter, const Tensor& gradient, const OptionalTensor& velocity,
             double rate, double momentum, double decay) {
  if (!can_ascend_in_place(parameter, velocity)) {
    reference::ascend_(parameter, gradient, velocity, rate, momentum, decay);
    return;
  }
  meta::ascend_(parameter, gradient, velocity, rate, momentum, decay);
  const c10::cuda::CUDAGuard guard(parameter.device());
  const Tensor dense = gradient.contiguous();
  C10_CUDA_CHECK(launch_ascend(
      parameter.data_ptr<float>(), dense.const_data_ptr<float>(),
      velocity ? velocity->data_ptr<float>() : nullptr, parameter.numel(),
      {static_cast<float>(rate), static_cast<float>(momentum), static_cast<float>(decay)},
      c10::cuda::getCurrentCUDAStream()));
}

}  // namespace

TORCH_LIBRARY_IMPL(bndbm, CUDA, library) {
  library.impl("draw", draw<false>);
  library.impl("sigmoid_draw", draw<true>);
  library.impl("softplus_sum", softplus_sum);
  library.impl("ascend_", ascend_);
}

}  // namespace bndbm::ops::cuda
