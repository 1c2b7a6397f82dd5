#include "src/nn/fold.h"

#include "src/engine/gaps.h"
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

std::pair<EnergyParameters, std::vector<ops::Norm>> tensors_to_fold(const DBMImpl& model) {
  EnergyParameters own;
  std::vector<ops::Norm> norms;
  for (size_t index = 0; index < model.layers.size(); ++index) {
    const LayerImpl& layer = *model.layers[index];
    own.means.push_back(layer.mean);
    own.biases.push_back(layer.bias.detach());
    if (index > 0) {
      own.weights.push_back(layer.weight.detach());
    }
    if (layer.norm && !layer.norm->options.stepwise()) {
      norms.push_back(norm_of(model, index));
    }
  }
  return {std::move(own), std::move(norms)};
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

ops::Norm norm_of(const DBMImpl& model, size_t layer) {
  const NormalizationImpl& norm = *model.layers[layer]->norm;
  return {static_cast<int64_t>(layer), norm.scale,       norm.shift,
          norm.running_mean,           norm.running_var, norm.options.epsilon()};
}

Tensors offsets_of(const DBMImpl& model) {
  return model.is_centered() ? c10::fmap(model.layers, [](const Layer& one) { return one->mean; })
                             : Tensors();
}

engine::Machine fold(const DBMImpl& model, Tensors* gains) {
  const auto [own, norms] = tensors_to_fold(model);
  const ops::Folded folded = ops::fold(own.weights, own.biases, offsets_of(model), norms);
  if (gains != nullptr) {
    *gains = folded.gains;
  }
  engine::Machine machine =
      assemble(model.options, {folded.weights, folded.biases, own.means}, engine::Kernels::Tuned);
  if (!model.has_energy()) {
    machine.normalize = [&model](size_t layer, int64_t pass, const at::Tensor& signal) {
      const Normalization& norm = model.layers[layer]->norm;
      return norm ? norm->at_step(signal, pass) : signal;
    };
  }
  return machine;
}

std::optional<Tensors> infer_unfolded(const DBMImpl& model, const at::Tensor& input) {
  const auto [own, norms] = tensors_to_fold(model);
  const engine::Machine layout = assemble(model.options, own, engine::Kernels::Tuned);
  if (!model.has_energy() || !layout.has_fusable_hidden_layers() || has_gaps(layout, input)) {
    return std::nullopt;
  }
  return ops::unfolded_mean_field(input, own.weights, own.biases, offsets_of(model), norms,
                                  own.means, model.options.mean_field_steps());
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
