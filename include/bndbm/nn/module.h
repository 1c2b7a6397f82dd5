#pragma once

#include <bndbm/export.h>
#include <torch/nn/cloneable.h>

namespace bndbm {

/// A `Cloneable` whose clones keep frozen parameters frozen. LibTorch's own let all of them learn.
template <typename Derived>
class BNDBM_API Freezable : public torch::nn::Cloneable<Derived> {
 public:
  std::shared_ptr<torch::nn::Module> clone(
      const std::optional<torch::Device>& device = std::nullopt) const override {
    auto copy = torch::nn::Cloneable<Derived>::clone(device);
    const auto parameters = copy->named_parameters();
    for (const auto& item : this->named_parameters()) {
      parameters[item.key()].set_requires_grad(item.value().requires_grad());
    }
    return copy;
  }

 private:
  Freezable() = default;
  friend Derived;
};

}  // namespace bndbm
