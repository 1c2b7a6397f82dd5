#include "tests/stand_in/memory.h"

#include <c10/core/impl/alloc_cpu.h>

#include <mutex>
#include <set>

#include "tests/stand_in/stand_in.h"

namespace bndbm::stand_in {
namespace {

// No process has memory so high up.
constexpr int kTagShift = 52;

// NOLINTBEGIN(performance-no-int-to-ptr)
void* with_tag_flipped(const void* address, int device) {
  const uintptr_t tag = static_cast<uintptr_t>(device + 1) << kTagShift;
  return address == nullptr ? nullptr
                            : reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address) ^ tag);
}
// NOLINTEND(performance-no-int-to-ptr)

at::DataPtr hidden(const at::Storage& host, at::Device device) {
  return {with_tag_flipped(host.data(), device.index()), new at::Storage(host),
          [](void* own) { delete static_cast<at::Storage*>(own); }, device};
}

const at::Storage& host_storage(const at::Tensor& tensor) {
  return *static_cast<at::Storage*>(tensor.storage().data_ptr().get_context());
}

at::Tensor shaped_like(const at::Tensor& like, at::Storage storage, c10::DispatchKey key) {
  at::Tensor tensor =
      at::detail::make_tensor<c10::TensorImpl>(std::move(storage), key, like.dtype());
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(like.sizes(), like.strides(),
                                                      like.storage_offset());
  return tensor;
}

struct Pinned final : c10::Allocator {
  at::DataPtr allocate(size_t bytes) override {
    void* address = c10::alloc_cpu(bytes);
    const std::scoped_lock lock(mutex);
    addresses.insert(address);
    return {address, address, release, at::kCPU};
  }

  static void release(void* address) {
    const std::scoped_lock lock(mutex);
    addresses.erase(address);
    c10::free_cpu(address);
  }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  static inline std::mutex mutex;
  static inline std::set<const void*> addresses;
};

}  // namespace

void* revealed(const void* address) {
  void* plain = with_tag_flipped(address, current_device());
  TORCH_CHECK(reinterpret_cast<uintptr_t>(plain) >> kTagShift == 0,
              "stand-in: a job was given memory that is not on its GPU");
  return plain;
}

at::Tensor on_host(const at::Tensor& tensor) {
  return shaped_like(tensor, host_storage(tensor), c10::DispatchKey::CPU);
}

at::Tensor on_device(const at::Tensor& host, at::Device device, at::TensorList known) {
  for (const at::Tensor& tensor : known) {
    if (host_storage(tensor).is_alias_of(host.storage())) {
      return shaped_like(host, tensor.storage(), c10::DispatchKey::CUDA);
    }
  }
  device.set_index(device.has_index() ? device.index() : current_device());
  static const at::Device allowed(std::getenv("BNDBM_TEST_DEVICE"));
  TORCH_CHECK(!allowed.has_index() || device == allowed, "stand-in: ", device, " is not ours");
  return shaped_like(host,
                     {at::Storage::use_byte_size_t(), host.storage().nbytes(),
                      hidden(host.storage(), device), nullptr, /*resizable=*/false},
                     c10::DispatchKey::CUDA);
}

void follow(const at::Tensor& tensor, const at::Tensor& host) {
  if (tensor.storage().nbytes() != host.storage().nbytes()) {
    tensor.storage().set_data_ptr_noswap(hidden(host.storage(), tensor.device()));
    tensor.storage().set_nbytes(host.storage().nbytes());
  }
  if (tensor.sizes() != host.sizes() || tensor.strides() != host.strides()) {
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(host.sizes(), host.strides(),
                                                        host.storage_offset());
  }
}

c10::Allocator* pinned_allocator() {
  static Pinned allocator;
  return &allocator;
}

bool is_pinned(const void* address) {
  const std::scoped_lock lock(Pinned::mutex);
  return Pinned::addresses.contains(address);
}

}  // namespace bndbm::stand_in
