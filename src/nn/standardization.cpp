#include <bndbm/nn/layer.h>

#include <numbers>

namespace bndbm {
namespace {

at::Tensor over_known(const at::Tensor& terms, const at::Tensor& states) {
  return at::where(states.isnan(), 0, terms).sum(1, false, at::kDouble);
}

}  // namespace

StandardizationImpl::StandardizationImpl(int64_t units) : units_(units) {
  StandardizationImpl::reset();
}

void StandardizationImpl::reset() {
  centre = register_buffer("centre", torch::zeros({units_}));
  spread = register_buffer("spread", torch::ones({units_}));
  least_noise = register_buffer("least_noise", torch::zeros({units_}));
  log_noise = register_parameter("log_noise", torch::zeros({units_}));
}

void StandardizationImpl::pretty_print(std::ostream& stream) const {
  stream << "bndbm::Standardization(units=" << units_ << ")";
}

at::Tensor StandardizationImpl::noise() const {
  return (spread * log_noise.exp()).maximum(least_noise);
}

at::Tensor StandardizationImpl::forward(const at::Tensor& values) const {
  return (values - centre) / noise();
}

at::Tensor StandardizationImpl::values_of(const at::Tensor& states) const {
  return centre.addcmul(states, noise());
}

at::Tensor StandardizationImpl::log_scale(const at::Tensor& states) const {
  return over_known(-noise().log() - std::log(2 * std::numbers::pi) / 2, states);
}

at::Tensor StandardizationImpl::independent_log_density(const at::Tensor& states) const {
  const at::Tensor share = noise() / spread;
  return log_scale(states) + over_known(share.log() - (states * share).square() / 2, states);
}

}  // namespace bndbm
