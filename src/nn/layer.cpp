#include <bndbm/nn/layer.h>

#include "src/nn/layout.h"

namespace bndbm {

NormalizationImpl::NormalizationImpl(const NormalizationOptions& options) : options(options) {
  NormalizationImpl::reset();
}

void NormalizationImpl::reset() {
  TORCH_CHECK(options.epsilon() > 0, "Normalization: expected an epsilon above 0, got ",
              options.epsilon());
  const int64_t units = options.units();
  scale = register_parameter("scale", torch::full({units}, options.initial_scale()),
                             options.learn_scale());
  shift = register_parameter("shift", torch::zeros({units}), options.learn_shift());
  running_mean = register_buffer(
      "running_mean", options.stepwise() ? torch::zeros({1, units}) : torch::zeros({units}));
  running_var = register_buffer("running_var", torch::ones_like(running_mean));
}

void NormalizationImpl::pretty_print(std::ostream& stream) const {
  stream << std::boolalpha << "bndbm::Normalization(units=" << options.units()
         << ", epsilon=" << options.epsilon() << ", learn_scale=" << options.learn_scale()
         << ", learn_shift=" << options.learn_shift() << ", stepwise=" << options.stepwise() << ")";
}

at::Tensor NormalizationImpl::at_step(const at::Tensor& signal, int64_t step) const {
  if (!options.stepwise()) {
    return apply_statistics(signal, running_mean, running_var);
  }
  if (is_training()) {
    const at::Tensor mean = signal.mean(0);
    return apply_statistics(signal, mean, (signal - mean).square().mean(0));
  }
  step = std::min(step, running_mean.size(0) - 1);
  return apply_statistics(signal, running_mean[step], running_var[step]);
}

at::Tensor NormalizationImpl::apply_statistics(const at::Tensor& signal, const at::Tensor& mean,
                                               const at::Tensor& variance) const {
  return at::addcmul(shift, signal - mean, scale / (variance + options.epsilon()).sqrt());
}

at::Tensor NormalizationImpl::gain() const {
  return scale / (running_var + options.epsilon()).sqrt();
}

LayerImpl::LayerImpl(const LayerOptions& options) : options(options) { LayerImpl::reset(); }

void LayerImpl::reset() {
  TORCH_CHECK(options.inputs() >= 0 && options.units() >= 1,
              "Layer: expected at least 1 unit and 0 inputs, got ", options.units(), " and ",
              options.inputs());
  if (options.inputs() > 0) {
    weight = register_parameter(
        "weight", torch::randn({options.inputs(), options.units()}).mul_(options.weight_std()));
  }
  bias = register_parameter("bias", torch::full({options.units()}, options.initial_bias()));
  mean = register_buffer("mean", units_of(*this)->mean(bias.detach()));
  if (const auto& normalization = options.normalization()) {
    norm = register_module("norm", Normalization(*normalization));
  }
  if (options.unit_kind() == engine::kGaussian) {
    standard = register_module("standard", Standardization(options.units()));
  }
}

void LayerImpl::pretty_print(std::ostream& stream) const {
  stream << "bndbm::Layer(inputs=" << options.inputs() << ", units=" << options.units() << ")";
}

at::Tensor LayerImpl::forward(const at::Tensor& below) {
  TORCH_CHECK(weight.defined(), "Layer::forward: a visible layer has no layer below it");
  const at::Tensor signal = below.matmul(weight) + bias;
  return units_of(*this)->mean(norm ? norm->forward(signal) : signal);
}

void let_learn(const LayerImpl& layer, bool learns) {
  layer.weight.set_requires_grad(learns);
  layer.bias.set_requires_grad(learns);
  if (const Normalization& norm = layer.norm) {
    norm->scale.set_requires_grad(learns && norm->options.learn_scale());
    norm->shift.set_requires_grad(learns && norm->options.learn_shift());
  }
}

}  // namespace bndbm
