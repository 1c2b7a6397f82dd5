#include "src/directed/sbn/passes.h"

#include <ATen/ATen.h>

#include "src/nn/input.h"

namespace bndbm {

FoldedLayer::FoldedLayer(const SigmoidLayer& layer, const at::Tensor& like)
    : layer(layer),
      bias(layer->bias.defined() ? 2 * layer->bias.detach()
                                 : like.new_zeros({layer->options.units()})) {
  if (layer->weight.defined()) {
    weight = 4 * layer->weight.detach();
    bias.sub_(weight.sum(0), 0.5);
  }
}

at::Tensor FoldedLayer::odds(const at::Tensor& from) const {
  const std::vector<int64_t> shape{from.size(0), from.size(1), bias.size(0)};
  return weight.defined() ? ops::product(from.flatten(0, 1), weight, bias).view(shape)
                          : bias.expand(shape);
}

FoldedSbn::FoldedSbn(const SBNImpl& model) {
  const auto folded = [&](const SigmoidLayer& layer) {
    return FoldedLayer(layer, model.initialized);
  };
  down = c10::fmap(model.layers, folded);
  up = c10::fmap(model.recognition, folded);
}

at::Tensor Transition::log_probability() const {
  const at::Tensor normalizer =
      ops::softplus_sum(odds.flatten(0, 1)).view({odds.size(0), odds.size(1)});
  const bool is_outer = odds.size(1) == 1 || to.size(1) == 1;
  return (is_outer ? odds.bmm(to.mT()).flatten(1) : (odds * to).sum(2)) - normalizer;
}

Path draw_path(c10::ArrayRef<FoldedLayer> layers, const at::Tensor& start, int64_t samples,
               RandomKey key) {
  Path path;
  for (const FoldedLayer& layer : layers) {
    const at::Tensor from = path.empty() ? start : path.back().to;
    const at::Tensor odds = layer.odds(from);
    const at::Tensor each = odds.expand({-1, samples, -1});
    const RandomKey own{key.fork(std::ssize(path)).seed, key.first_row * samples};
    path.push_back(
        {&layer, from, odds, ops::sigmoid_draw(each.flatten(0, 1), own).view(each.sizes())});
  }
  return path;
}

Path path_through(const std::vector<FoldedLayer>& layers, const Tensors& states) {
  Path path;
  for (size_t index = 0; index < layers.size(); ++index) {
    path.push_back(
        {&layers[index], states[index], layers[index].odds(states[index]), states[index + 1]});
  }
  return path;
}

Tensors states_of(const at::Tensor& start, const Path& path) {
  Tensors states{start};
  for (const Transition& step : path) {
    states.push_back(step.to);
  }
  return states;
}

Particles::Particles(const FoldedSbn& model, const at::Tensor& inputs, const at::Tensor& outputs,
                     int64_t samples, RandomKey key)
    : log_weights(inputs.new_zeros({inputs.size(0), samples}, at::kDouble)) {
  const at::Tensor first = inputs.unsqueeze(1);
  const at::Tensor last = outputs.unsqueeze(1);
  if (model.up.empty()) {
    // The hidden layers' probabilities are those of the proposal, and cancel.
    network = draw_path({model.down.data(), model.down.size() - 1}, first, samples, key);
    const at::Tensor from = states_of(first, network).back();
    network.push_back({&model.down.back(), from, model.down.back().odds(from), last});
    log_weights += network.back().log_probability();
    return;
  }
  recognition = draw_path(model.up, last, samples, key);
  Tensors states = states_of(last, recognition);
  states.push_back(first);
  network = path_through(model.down, {states.rbegin(), states.rend()});
  for (const Transition& step : network) {
    log_weights += step.log_probability();
  }
  for (const Transition& step : recognition) {
    log_weights -= step.log_probability();
  }
}

at::Tensor sbn_rows(const SBNImpl& model, const at::Tensor& rows, int64_t width) {
  return inference_input(checked_rows(rows, width), model.initialized, model.options.binarize());
}

at::Tensor binary_rows(const at::Tensor& rows, RandomKey key) {
  return rows.size(1) == 0 ? rows : ops::draw(rows, key);
}

}  // namespace bndbm
