#include "src/training/group.h"

#include <ATen/ATen.h>

#include "src/storage/stored.h"

namespace bndbm {
namespace {

// A sum to which the other ranks add zeros. Each byte travels as a float, which every group can
// add.
at::Tensor from_first_rank(const Group& group, const at::Tensor& bytes, at::Device device) {
  const at::Tensor values = bytes.to(device, at::kFloat).mul_(group.rank == 0 ? 1 : 0);
  group.all_reduce(values);
  return values.to(at::kCPU, at::kByte);
}

}  // namespace

void sum_over(const Group& group, const std::vector<at::Tensor*>& tensors) {
  const at::Tensor flat =
      at::cat(c10::fmap(tensors, [](at::Tensor* one) { return one->flatten(); }));
  group.all_reduce(flat);
  int64_t first = 0;
  for (at::Tensor* tensor : tensors) {
    *tensor = flat.narrow(0, first, tensor->numel()).view(tensor->sizes()).to(tensor->dtype());
    first += tensor->numel();
  }
}

at::Tensor gather(const Group& group, const at::Tensor& shard, int64_t total) {
  if (group.size == 1) {
    return shard;
  }
  at::Tensor all = shard.new_zeros({total, shard.size(1)});
  Shard(group, total).of(all).copy_(shard);
  group.all_reduce(all);
  return all;
}

std::string broadcast(const Group& group, const std::string& bytes, at::Device device) {
  if (group.size == 1) {
    return bytes;
  }
  const at::Tensor size =
      from_first_rank(group, at::full({1}, std::ssize(bytes), at::kLong).view(at::kByte), device);
  const at::Tensor content = at::zeros({size.view(at::kLong).item<int64_t>()}, at::kByte);
  bytes.copy(static_cast<char*>(content.data_ptr()), content.numel());
  return std::string(bytes_of(from_first_rank(group, content, device)));
}

}  // namespace bndbm
