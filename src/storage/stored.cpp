#include "src/storage/stored.h"

#include "src/storage/file.h"

namespace bndbm {
namespace {

int64_t as_whole(const ParsedJson& value, const char* key) {
  const bool overflows = value.is_number_unsigned() && value.get<int64_t>() < 0;
  TORCH_CHECK(value.is_number_integer() && !overflows, kDamaged, key, " is not a whole number");
  return value.get<int64_t>();
}

// What some statistics cannot be, by the ends of their names.
bool is_possible(const std::string& name, const at::Tensor& values) {
  // A running variance of 0 can round to a little less.
  constexpr double kLeastVariance = -1e-6;
  const at::Tensor possible = name.ends_with("running_var") || name == kLeastVarianceName
                                  ? values >= kLeastVariance
                              : name.ends_with("_std") ? values > 0
                              : name == "initialized"  ? (values == 0) | (values == 1)
                                                       : values.isfinite();
  return (possible & values.isfinite()).all().item<bool>();
}

}  // namespace

int64_t whole_number(const ParsedJson& description, const char* key) {
  return as_whole(description.at(key), key);
}

std::vector<int64_t> whole_numbers(const ParsedJson& description, const char* key) {
  TORCH_CHECK(description.at(key).is_array(), kDamaged, key, " is not a list");
  return c10::fmap(description.at(key),
                   [key](const ParsedJson& one) { return as_whole(one, key); });
}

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

torch::OrderedDict<std::string, at::Tensor> tensors_of(const torch::nn::Module& module) {
  auto tensors = module.named_parameters();
  tensors.update(module.named_buffers());
  return tensors;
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
  auto tensors = tensors_of(module);
  if (tensors.contains(kLeastVarianceName) && !stored.tensors.contains(kLeastVarianceName)) {
    tensors[kLeastVarianceName].zero_();
    tensors.erase(kLeastVarianceName);
  }
  for (const auto& item : tensors) {
    const at::Tensor& found = stored.tensor(item.key());
    // Stepwise statistics have as many rows as training took steps.
    const size_t skip =
        item.key().find("running_") != std::string::npos && found.dim() == 2 ? 1 : 0;
    TORCH_CHECK(found.dim() == item.value().dim() && found.numel() > 0 &&
                    found.sizes().slice(skip) == item.value().sizes().slice(skip) &&
                    found.dtype() == item.value().dtype() && is_possible(item.key(), found),
                kDamaged, item.key(), " has a wrong shape, type or value");
  }
  for (const auto& item : tensors) {
    item.value().set_data(stored.tensor(item.key()).clone().to(item.value().device()));
  }
}

}  // namespace bndbm
