#include <ATen/ATen.h>

#include "src/engine/units.h"

namespace bndbm::engine {
namespace {

class Bernoulli final : public Units {
 public:
  at::Tensor mean(const at::Tensor& signal) const override { return signal.sigmoid(); }
  at::Tensor signal_for(const at::Tensor& mean) const override { return mean.logit(); }

  at::Tensor draw_at(const at::Tensor& mean, RandomKey key) const override {
    return ops::draw(mean, key);
  }

  at::Tensor draw(const at::Tensor& signal, RandomKey key) const override {
    return ops::sigmoid_draw(signal, key);
  }

  at::Tensor log_normalizer(const at::Tensor& signal) const override {
    return ops::softplus_sum(signal);
  }

  at::Tensor entropy(const at::Tensor& mean) const override {
    const at::Tensor off = 1 - mean;
    return -(mean.xlogy(mean) + off.xlogy(off)).sum(1);
  }

  double count_states(int64_t size) const override { return std::exp2(size); }

  at::Tensor states_of(const at::Tensor& numbers, int64_t size) const override {
    return numbers.unsqueeze(1).bitwise_right_shift(at::arange(size, numbers.options())) & 1;
  }

  ValueRange range() const override { return {0, 1}; }
  Script script() const override { return {"t.sigmoid()", "torch.bernoulli(m)"}; }
};

}  // namespace

const UnitsPointer& bernoulli() {
  static const UnitsPointer units = std::make_shared<Bernoulli>();
  return units;
}

}  // namespace bndbm::engine
