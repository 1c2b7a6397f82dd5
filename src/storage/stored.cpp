#include "src/storage/stored.h"

#include "src/storage/file.h"

namespace bndbm {
namespace {

torch::OrderedDict<std::string, at::Tensor> tensors_of(const torch::nn::Module& module) {
  auto tensors = module.named_parameters();
  tensors.update(module.named_buffers());
  return tensors;
}

}  // namespace

const at::Tensor& Stored::tensor(const std::string& name) const {
  TORCH_CHECK(tensors.contains(name), kDamaged, "it lacks ", name);
  return tensors.at(name);
}

std::string Stored::checksum() const {
  uint32_t sum = bndbm::checksum(description);
  for (const auto& [name, tensor] : tensors) {
    sum = bndbm::checksum(bytes_of(tensor.cpu().contiguous()), bndbm::checksum(name, sum));
  }
  return std::to_string(sum);
}

Stored store(const torch::nn::Module& module, const Json& description) {
  Stored stored{description.dump(), {}};
  for (const auto& item : tensors_of(module)) {
    TORCH_CHECK(item.value().isfinite().all().item<bool>(), "the model was not saved: ", item.key(),
                " is not finite, so its training diverged; try a lower learning rate");
    stored.tensors[item.key()] = item.value().detach().cpu().contiguous();
  }
  return stored;
}

void fill(torch::nn::Module& module, const Stored& stored) {
  const auto tensors = tensors_of(module);
  for (const auto& item : tensors) {
    const at::Tensor& found = stored.tensor(item.key());
    // Stepwise statistics have as many rows as training took steps.
    const size_t skip =
        item.key().find("running_") != std::string::npos && found.dim() == 2 ? 1 : 0;
    TORCH_CHECK(found.dim() == item.value().dim() && found.numel() > 0 &&
                    found.sizes().slice(skip) == item.value().sizes().slice(skip) &&
                    found.dtype() == item.value().dtype() && found.isfinite().all().item<bool>(),
                kDamaged, item.key(), " has a wrong shape, type or value");
  }
  for (const auto& item : tensors) {
    item.value().set_data(stored.tensor(item.key()).clone().to(item.value().device()));
  }
}

}  // namespace bndbm
