// Between tensors and jobs.
#pragma once

#include <c10/core/DeviceGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <deque>
#include <numeric>

#include "torch_ops/cuda/runtime.h"
#include "torch_ops/kernels.h"
#include "torch_ops/transfer.h"

namespace bndbm::ops::cuda {

/// Whether jobs can take these: float32, not empty, and with sizes that an int holds.
inline bool all_fit(TensorList tensors) {
  return all_tuned(tensors) && std::ranges::all_of(tensors, [](const Tensor& tensor) {
           return tensor.dim() == 0 || std::ranges::max(tensor.sizes()) < int64_t{1} << 30;
         });
}

/// Whether jobs can write to them.
inline bool all_writable(TensorList tensors) {
  return all_fit(tensors) &&
         std::ranges::all_of(tensors, [](const Tensor& one) { return one.is_contiguous(); });
}

/// Whether tiles beat cuBLAS on a product of so many multiplications.
inline bool suits_tiles(int64_t volume) { return volume <= int64_t{1} << 28; }

/// One op's launches, on the current stream of its tensors' device.
class Call {
 public:
  explicit Call(const Tensor& like)
      : guard_(like.device()),
        stream_(c10::impl::VirtualGuardImpl(at::kCUDA).getStream(like.device())) {}

  template <typename T = float>
  static T* output(const Tensor& tensor) {
    return static_cast<T*>(address_for_jobs(tensor.const_data_ptr<T>()));
  }

  static Matrix matrix(const Tensor& tensor) {
    return {output(tensor), static_cast<int>(tensor.size(0)), static_cast<int>(tensor.size(1)),
            tensor.stride(0), tensor.stride(1)};
  }

  /// A matrix, or a vector as each of so many rows.
  static Matrix rows_of(const Tensor& tensor, int64_t rows) {
    return tensor.dim() == 2 ? matrix(tensor)
                             : Matrix{output(tensor), static_cast<int>(rows),
                                      static_cast<int>(tensor.size(0)), 0, tensor.stride(0)};
  }

  /// Contiguous values. Any copy lives as long as the call.
  template <typename T = float>
  const T* dense(const Tensor& tensor) {
    return output<T>(tensor.is_contiguous() ? tensor : copies_.emplace_back(tensor.contiguous()));
  }

  template <typename T = float>
  const T* dense(const OptionalTensor& tensor) {
    return tensor ? dense<T>(*tensor) : nullptr;
  }

  /// These groups or, if there are none, so many lone units.
  Groups groups(IntArrayRef sizes, int64_t units) {
    if (sizes.empty()) {
      return {nullptr, static_cast<int>(units)};
    }
    const Tensor& starts = kept<Tensor>(sizes, [&] {
      const Tensor own = at::empty({std::ssize(sizes) + 1}, at::kInt);
      auto* start = own.data_ptr<int>();
      *start = 0;
      std::partial_sum(sizes.begin(), sizes.end(), start + 1);
      return sent_to(own, stream_.device());
    });
    return {output<int>(starts), static_cast<int>(sizes.size())};
  }

  /// What `make` gave for this key, on this thread and stream. Only the latest few are kept.
  template <typename T, typename Make>
  const T& kept(IntArrayRef key, const Make& make) {
    constexpr size_t kMostKept = 8;
    struct Kept {
      c10::Stream stream;
      std::vector<int64_t> key;
      T value;
    };
    thread_local std::deque<Kept> all;
    const auto found = std::ranges::find_if(
        all, [&](const Kept& one) { return one.stream == stream_ && key.equals(one.key); });
    if (found != all.end()) {
      return found->value;
    }
    all.push_front({stream_, key.vec(), make()});
    if (all.size() > kMostKept) {
      all.pop_back();
    }
    return all.front().value;
  }

  void run(const Job& job) const { launch(job, stream()); }
  [[nodiscard]] void* stream() const { return stream_.native_handle(); }

 private:
  c10::DeviceGuard guard_;
  c10::Stream stream_;
  Tensors copies_;
};

}  // namespace bndbm::ops::cuda
