#include <bndbm/training/gradients.h>

#include "src/nn/fold.h"
#include "src/nn/recipe.h"
#include "src/training/noise.h"
#include "src/training/shard_gradients.h"
#include "src/training/statistics.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

// On a CPU the connection above softmax groups knows a quicker way.
ops::Contrast contrast(const DBMImpl& model, const engine::Machine& machine, const Tensors& data,
                       int64_t all_rows, const Tensors& chains, int64_t all_chains, bool narrow) {
  if ((!data[0].is_cpu() || model.options.groups().empty()) &&
      std::ranges::all_of(machine.connections, &engine::Connection::is_fusable)) {
    return ops::contrast(data, chains, offsets_of(model), all_rows, all_chains, narrow);
  }
  const auto moments = [&](size_t layer, const auto&... rest) {
    return machine.connections[layer]->moments(rest...);
  };
  return ops::contrast_by(moments, data, chains, offsets_of(model), all_rows, all_chains);
}

at::Tensor scale_ascent(const DBMImpl& model, size_t index, const ops::Contrast& contrast,
                        const Tensors& gain) {
  const LayerImpl& layer = *model.layers[index];
  Tensors weights{layer.weight};
  at::Tensor gain_above;
  if (index + 1 < model.layers.size()) {
    weights.push_back(model.layers[index + 1]->weight);
    gain_above = gain[index + 1];
  }
  return ops::scale_ascent(weights, at::TensorList(contrast.pairs).slice(index - 1, weights.size()),
                           if_defined(gain[index - 1]), if_defined(gain_above),
                           contrast.units[index], layer.bias, norm_of(model, index));
}

// One phase's mean of h times the signal, normalized by that phase's own batch.
at::Tensor stepwise_scale_term(const DBMImpl& model, const engine::Machine& machine, size_t index,
                               const Tensors& states) {
  const at::Tensor signal = machine.signal(states, index);
  const at::Tensor centered = signal - signal.mean(0);
  const double epsilon = model.layers[index]->norm->options.epsilon();
  return (states[index] * centered).mean(0) / (centered.square().mean(0) + epsilon).sqrt();
}

}  // namespace

std::vector<Gradient> gradients(const DBM& model, const Tensors& data, const Tensors& chains) {
  TORCH_CHECK(data.size() == model->layers.size() && chains.size() == data.size(),
              "gradients: expected states for ", model->layers.size(), " layers, got ", data.size(),
              " for the data and ", chains.size(), " for the chains");
  const PlainMath plain_math;
  Tensors gain;
  const engine::Machine machine = fold(*model, &gain);
  return shard_gradients(*model, machine, gain, data, data[0].size(0), chains, chains[0].size(0),
                         /*narrow=*/false);
}

std::vector<Gradient> shard_gradients(const DBMImpl& model, const engine::Machine& machine,
                                      const Tensors& gain, const Tensors& data, int64_t all_rows,
                                      const Tensors& chains, int64_t all_chains, bool narrow) {
  const ops::Contrast sums = contrast(model, machine, data, all_rows, chains, all_chains, narrow);
  const Tensors factor = rules_of(model.options).keeps_gains ? gain : Tensors(gain.size());

  std::vector<Gradient> result;
  const auto add = [&result](const at::Tensor& parameter, const auto& ascent) {
    if (parameter.defined() && parameter.requires_grad()) {
      result.push_back({parameter, ascent()});
    }
  };
  for (size_t index = 0; index < data.size(); ++index) {
    const LayerImpl& layer = *model.layers[index];
    add(layer.weight, [&] {
      const at::Tensor ascent = scaled(sums.pairs[index - 1], factor[index]);
      return factor[index - 1].defined() ? ascent * factor[index - 1].unsqueeze(1) : ascent;
    });
    add(layer.bias, [&] { return scaled(sums.units[index], factor[index]); });
    if (layer.standard) {
      add(layer.standard->log_noise, [&] { return noise_ascent(machine, data, all_rows); });
    }
    if (layer.norm) {
      add(layer.norm->scale, [&] {
        return model.has_energy() ? scale_ascent(model, index, sums, gain)
                                  : stepwise_scale_term(model, machine, index, data) -
                                        stepwise_scale_term(model, machine, index, chains);
      });
      add(layer.norm->shift, [&] { return sums.units[index].clone(); });
    }
  }
  return result;
}

}  // namespace bndbm
