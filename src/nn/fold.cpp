#include "src/nn/fold.h"

namespace bndbm {

Tensors gains(const DBMImpl& model) {
  return c10::fmap(model.layers, [](const Layer& layer) {
    return layer->norm && !layer->norm->options.stepwise() ? layer->norm->gain() : at::Tensor();
  });
}

at::Tensor scaled(const at::Tensor& tensor, const at::Tensor& gain) {
  return gain.defined() ? tensor * gain : tensor;
}

EnergyParameters fold(const DBMImpl& model) {
  const Tensors gain = gains(model);
  EnergyParameters folded;
  for (size_t index = 0; index < model.layers.size(); ++index) {
    const LayerImpl& layer = *model.layers[index];
    folded.means.push_back(layer.mean);
    folded.biases.push_back(
        gain[index].defined()
            ? at::addcmul(layer.norm->shift, gain[index], layer.bias - layer.norm->running_mean)
            : layer.bias.detach());
    if (index == 0) {
      continue;
    }
    at::Tensor weight = scaled(layer.weight.detach(), gain[index]);
    if (gain[index - 1].defined()) {
      weight = weight * gain[index - 1].unsqueeze(1);
    }
    if (model.is_centered()) {
      const auto [to_below, to_above] = ops::margins(weight, folded.means[index - 1], layer.mean);
      folded.biases[index - 1] = folded.biases[index - 1] - to_below;
      folded.biases[index] = folded.biases[index] - to_above;
    }
    folded.weights.push_back(weight);
  }
  return folded;
}

SignalHook normalizer(const DBMImpl& model) {
  return [&model](size_t layer, int64_t step, const at::Tensor& signal) {
    const Normalization& norm = model.layers[layer]->norm;
    return norm && norm->options.stepwise() ? norm->at_step(signal, step) : signal;
  };
}

Tensors infer(const DBMImpl& model, const EnergyParameters& folded, const at::Tensor& visible,
              int64_t steps) {
  return model.has_energy() ? mean_field(folded, visible, steps)
                            : stepwise_mean_field(folded, visible, steps, normalizer(model));
}

}  // namespace bndbm
