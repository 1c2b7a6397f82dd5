#include "src/nn/conv/inference.h"

#include "src/engine/sweep.h"
#include "torch_ops/guards.h"
#include "torch_ops/transfer.h"

namespace bndbm::conv {
namespace {

Shape places_of(const at::Tensor& maps, int64_t patch) {
  return {maps.size(1) - patch + 1, maps.size(2) - patch + 1};
}

// The second layer's on patches of mixed maps that are neither centered nor whitened.
Filters map_filters(const ConvDBMImpl& model) {
  const Filters own = filters_of(*model.hidden[1]);
  const at::Tensor weight = model.map_whitening.mm(own.weight);
  const at::Tensor centre = model.map_centre.matmul(model.map_mixing);
  return {weight, own.bias - centre.repeat({kUpperPatch * kUpperPatch}).matmul(weight)};
}

}  // namespace

Filters filters_of(const LayerImpl& layer) {
  if (!layer.norm) {
    return {layer.weight, layer.bias};
  }
  return {layer.weight * layer.norm->gain(), layer.norm->at_step(layer.bias, 0)};
}

Filters patch_filters(const ConvDBMImpl& model) {
  const at::Tensor weight = model.patch_whitening.mm(model.hidden[0]->weight);
  return {weight, model.hidden[0]->bias - model.patch_centre.matmul(weight)};
}

at::Tensor visible_states(const ConvDBMImpl& model, const at::Tensor& maps) {
  const at::Tensor cut = ops::patches(maps, model.options.patch());
  return (ops::contrast_normalized(cut, kContrastFloor) - model.patch_centre)
      .matmul(model.patch_whitening);
}

engine::Window upper_window(const ConvDBMImpl& model, Shape places) {
  return {places[0],
          places[1],
          {{cell_pooling(places, model.map_mixing), model.map_mixing, kUpperPatch,
            model.map_whitening}}};
}

at::Tensor cells_of(const ConvDBMImpl& model, const at::Tensor& maps) {
  const auto [weight, bias] = patch_filters(model);
  const int64_t patch = model.options.patch();
  return ops::filter_and_pool(maps, weight, bias, patch, kContrastFloor,
                              {cell_pooling(places_of(maps, patch), maps)})[0];
}

engine::Machine machine_for(const ConvDBMImpl& model, Shape places) {
  const auto kernels =
      at::GradMode::is_enabled() ? engine::Kernels::Differentiable : engine::Kernels::Tuned;
  const auto tiled = [](const at::Tensor& channels, Shape shape) {
    return channels.repeat({shape[0] * shape[1]});
  };
  engine::Machine machine;
  machine.units = {engine::gaussian()};
  machine.biases = machine.means = {tiled(at::zeros_like(model.patch_centre), places)};
  for (const Layer& layer : model.hidden) {
    const bool is_first = machine.layers() == 1;
    const engine::Window window =
        is_first ? engine::Window{places[0], places[1]} : upper_window(model, places);
    const auto [weight, bias] = filters_of(*layer);
    const auto& connection =
        machine.connections.emplace_back(convolution(dense(weight, kernels), window));
    machine.units.push_back(engine::bernoulli());
    machine.biases.push_back(tiled(bias, window.places()));
    machine.means.push_back(tiled(layer->mean, window.places()));
    // Both sides of the second layer's weight are centered.
    if (!is_first) {
      machine.biases[1] = connection->down(-machine.means[2].unsqueeze(0), machine.biases[1])[0];
      machine.biases[2] =
          connection->up(-tiled(model.map_centre, places).unsqueeze(0), machine.biases[2])[0];
    }
  }
  return machine;
}

Extractor::Extractor(const ConvDBMImpl& model) : model_(model) {
  const FullPrecision precision;
  layers_ = {patch_filters(model)};
  if (model.hidden.size() > 1) {
    layers_.push_back(map_filters(model));
  }
}

ops::Pooling Extractor::grid(Shape places) const {
  return soft_pooling(places, {model_.options.pool(), model_.options.pool()}, layers_[0].bias);
}

Tensors Extractor::upwards(const at::Tensor& maps) const {
  const int64_t patch = model_.options.patch();
  std::vector poolings{grid(places_of(maps, patch))};
  if (layers_.size() > 1) {
    poolings.push_back(cell_pooling(places_of(maps, patch), maps));
  }
  Tensors pooled = ops::filter_and_pool(maps, layers_[0].weight, layers_[0].bias, patch,
                                        kContrastFloor, poolings);
  if (layers_.size() > 1) {
    const at::Tensor mixed = pooled[1].matmul(model_.map_mixing);
    pooled[1] = ops::filter_and_pool(mixed, layers_[1].weight, layers_[1].bias, kUpperPatch, {},
                                     {grid(places_of(mixed, kUpperPatch))})[0];
  }
  return pooled;
}

Tensors Extractor::by_passes(const at::Tensor& maps) const {
  const Shape places = places_of(maps, model_.options.patch());
  const Tensors values = infer(machine_for(model_, places), visible_states(model_, maps).flatten(1),
                               model_.options.mean_field_steps());
  const auto pooled = [&](const at::Tensor& layer, Shape shape) {
    return grid(shape)(layer.view({maps.size(0), shape[0], shape[1], -1}));
  };
  return {pooled(values[1], places), pooled(values[2], upper_window(model_, places).places())};
}

Tensors Extractor::operator()(const at::Tensor& maps) const {
  const FullPrecision precision;
  const ConvOptions& options = model_.options;
  const at::Tensor& like = layers_[0].bias;
  const bool has_passes = layers_.size() > 1 && options.mean_field_steps() > 1;
  const auto features_of = [&](const at::Tensor& some) {
    return c10::fmap(has_passes ? by_passes(some) : upwards(some), [](const at::Tensor& pooled) {
      return (pooled.flatten(1) + kLeastActivity).sqrt();
    });
  };
  // All but the tuned kernel hold whole maps, of at most about so many values.
  const int64_t room = like.is_cpu() ? 1 << 22 : 1 << 27;
  const bool is_tuned = like.is_cpu() && !has_passes && !at::GradMode::is_enabled();
  const int64_t each = options.pixels() * (options.filters()[0] + patch_values(options));
  const int64_t fewest = is_tuned ? at::get_num_threads() : 1;
  std::vector<Tensors> parts(layers_.size());
  for (const at::Tensor& given : maps.split(
           std::max(room * (is_tuned ? kCell * kCell : 1) / each / fewest, int64_t{1}) * fewest)) {
    const at::Tensor some = sent_to(given, like.device());
    const Tensors own = features_of(some);
    const Tensors mirrored = options.mirror() ? features_of(some.flip(2)) : Tensors();
    for (size_t layer = 0; layer < parts.size(); ++layer) {
      parts[layer].push_back(options.mirror() ? (own[layer] + mirrored[layer]) / 2 : own[layer]);
    }
  }
  return c10::fmap(parts, [](const Tensors& layer) { return at::cat(layer); });
}

Tensors Extractor::operator()(const Images& images, const at::Tensor& numbers) const {
  return by_shapes(read_maps(model_.options, images, numbers, layers_[0].bias.scalar_type()),
                   std::cref(*this));
}

at::Tensor all_features(const ConvDBMImpl& model, const Images& images, const at::Tensor& numbers) {
  const Extractor extract(model);
  return join_few(numbers,
                  [&](const at::Tensor& some) { return at::cat(extract(images, some), 1); });
}

at::Tensor logits_of(const ConvClassifierImpl& model, const Tensors& features,
                     const at::Tensor& kept) {
  const FullPrecision precision;
  const at::Tensor standardized = (at::cat(features, 1) - model.feature_mean) / model.feature_std;
  return model.head.ptr()->forward(kept.defined() ? standardized * kept : standardized);
}

}  // namespace bndbm::conv
