#include <ATen/ATen.h>

#include <numbers>

#include "src/engine/units.h"
#include "torch_ops/learning.h"

namespace bndbm::engine {
namespace {

// Of variance 1, over the standard normal distribution as their base measure.
class Gaussian final : public Units {
 public:
  at::Tensor mean(const at::Tensor& signal) const override { return signal.clone(); }
  at::Tensor signal_for(const at::Tensor& mean) const override { return mean.clone(); }

  // By the method of Box and Muller.
  at::Tensor draw_at(const at::Tensor& mean, RandomKey key) const override {
    const at::Tensor radius = ops::uniform(mean, key.fork(0)).log_().mul_(-2).sqrt_();
    return mean.addcmul(radius, ops::uniform(mean, key.fork(1)).mul_(2 * std::numbers::pi).cos_());
  }

  at::Tensor log_normalizer(const at::Tensor& signal) const override {
    return signal.square().sum(1, false, at::kDouble) / 2;
  }

  at::Tensor entropy(const at::Tensor& mean) const override { return mean.square().sum(1) / -2; }

  double count_states(int64_t /*size*/) const override { return INFINITY; }

  at::Tensor states_of(const at::Tensor& /*numbers*/, int64_t /*size*/) const override {
    TORCH_CHECK(false, "the states of Gaussian units cannot be counted");
  }

  ValueRange range() const override { return ValueRange::finite(); }
  Script script() const override { return {"t", "m + torch.randn_like(m)"}; }
};

}  // namespace

const UnitsPointer& gaussian() {
  static const UnitsPointer units = std::make_shared<Gaussian>();
  return units;
}

}  // namespace bndbm::engine
