#include "src/nn/fold.h"

#include "src/nn/layout.h"

namespace bndbm {
namespace {

// The machine that the options lay out, with these tensors.
engine::Machine assemble(const DBMOptions& options, const EnergyParameters& tensors,
                         engine::Kernels kernels) {
  engine::Machine machine;
  for (size_t layer = 0; layer < options.sizes().size(); ++layer) {
    machine.units.push_back(units_of(options, layer));
  }
  for (const at::Tensor& weight : tensors.weights) {
    const bool gathers = machine.connections.empty() && !options.groups().empty() &&
                         kernels == engine::Kernels::Tuned;
    machine.connections.push_back(gathers ? engine::gathering(weight)
                                          : engine::dense(weight, kernels));
  }
  machine.biases = tensors.biases;
  machine.means = tensors.means;
  machine.takes_gaps = takes_gaps(options);
  return machine;
}

}  // namespace

Tensors gains(const DBMImpl& model) {
  return c10::fmap(model.layers, [](const Layer& layer) {
    return layer->norm && !layer->norm->options.stepwise() ? layer->norm->gain() : at::Tensor();
  });
}

at::Tensor scaled(const at::Tensor& tensor, const at::Tensor& gain) {
  return gain.defined() ? tensor * gain : tensor;
}

engine::Machine fold(const DBMImpl& model) {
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
  engine::Machine machine = assemble(model.options, folded, engine::Kernels::Tuned);
  if (!model.has_energy()) {
    machine.normalize = [&model](size_t layer, int64_t pass, const at::Tensor& signal) {
      const Normalization& norm = model.layers[layer]->norm;
      return norm ? norm->at_step(signal, pass) : signal;
    };
  }
  return machine;
}

engine::Machine unrolled(const ClassifierImpl& model) {
  EnergyParameters own{{}, Tensors(1), Tensors(1)};
  if (model.visible) {
    own.biases[0] = model.visible->bias;
  }
  for (const Layer& layer : model.hidden) {
    own.weights.push_back(layer->weight);
    own.biases.push_back(layer->bias);
    own.means.push_back(layer->mean);
  }
  engine::Machine machine = assemble(model.options.body(), own, engine::Kernels::Differentiable);
  if (std::ranges::any_of(model.hidden, [](const Layer& one) { return !one->norm.is_empty(); })) {
    // The stored statistics serve in training mode too, so that a row's result is its own.
    machine.normalize = [&model](size_t layer, int64_t pass, const at::Tensor& signal) {
      const Normalization& norm = (layer == 0 ? model.visible : model.hidden[layer - 1])->norm;
      if (!norm) {
        return signal;
      }
      const int64_t row = std::min(pass, norm->running_mean.size(0) - 1);
      return norm->apply_statistics(signal, norm->running_mean[row], norm->running_var[row]);
    };
  }
  return machine;
}

}  // namespace bndbm
