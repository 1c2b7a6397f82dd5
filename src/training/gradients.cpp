#include <bndbm/training/gradients.h>

#include "src/nn/fold.h"
#include "src/nn/recipe.h"
#include "src/training/shard_gradients.h"
#include "src/training/statistics.h"

namespace bndbm {
namespace {

// Data means less chain means of the centered states, and of their products across each weight.
struct Contrast {
  Tensors units;
  Tensors pairs;
};

// As at::cat, but on all threads, each of which copies the rows that it made.
at::Tensor stacked(const at::Tensor& upper, const at::Tensor& lower) {
  at::Tensor both = upper.new_empty({upper.size(0) + lower.size(0), upper.size(1)});
  both.slice(0, 0, upper.size(0)).copy_(upper);
  both.slice(0, upper.size(0)).copy_(lower);
  return both;
}

// Data rows count positive and chain rows negative, so one product gives both expectations.
Contrast contrast(const DBMImpl& model, const engine::Machine& machine, const Tensors& data,
                  int64_t all_rows, const Tensors& chains, int64_t all_chains) {
  const at::Tensor row_weights =
      at::cat({data[0].new_full({data[0].size(0)}, 1.0 / static_cast<double>(all_rows)),
               data[0].new_full({chains[0].size(0)}, -1.0 / static_cast<double>(all_chains))});
  const auto offset = [&](size_t layer) {
    const at::Tensor& mean = model.layers[layer]->mean;
    return model.is_centered() ? mean : at::zeros_like(mean);
  };

  at::Tensor below = stacked(data[0], chains[0]);
  Contrast result{{column_sums(below, row_weights)}, {}};
  for (size_t layer = 1; layer < data.size(); ++layer) {
    const at::Tensor above = stacked(data[layer], chains[layer]);
    auto [pairs, units] = machine.connections[layer - 1]->moments(below, above, row_weights,
                                                                  offset(layer - 1), offset(layer));
    result.pairs.push_back(pairs);
    result.units.push_back(units);
    below = above;
  }
  return result;
}

// The contrast of h (t - E[t]) / sqrt(Var(t) + ε). The signal t is linear in the neighbours'
// states, so this needs no more than the contrasts of units and pairs.
at::Tensor scale_ascent(const DBMImpl& model, size_t index, const Contrast& contrast,
                        const Tensors& gain) {
  const LayerImpl& layer = *model.layers[index];
  const auto through = [&](size_t pair) {
    const auto gain_of = [&](size_t side) {
      return gain[side].defined() ? gain[side] : at::ones_like(contrast.units[side]);
    };
    return ops::margins(model.layers[pair + 1]->weight * contrast.pairs[pair], gain_of(pair),
                        gain_of(pair + 1));
  };
  at::Tensor total = at::addcmul(std::get<1>(through(index - 1)), contrast.units[index],
                                 layer.bias - layer.norm->running_mean);
  if (index + 1 < model.layers.size()) {
    total += std::get<0>(through(index));
  }
  return total / (layer.norm->running_var + layer.norm->options.epsilon()).sqrt();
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
  const at::NoGradGuard no_grad;
  return shard_gradients(*model, fold(*model), data, data[0].size(0), chains, chains[0].size(0));
}

std::vector<Gradient> shard_gradients(const DBMImpl& model, const engine::Machine& machine,
                                      const Tensors& data, int64_t all_rows, const Tensors& chains,
                                      int64_t all_chains) {
  const Contrast sums = contrast(model, machine, data, all_rows, chains, all_chains);
  const Tensors gain = gains(model);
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
