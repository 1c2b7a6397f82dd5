// What a convolutional model makes of maps. Autograd sees through all of it, in grad mode.
#pragma once

#include "src/engine/convolution.h"
#include "src/engine/machine.h"
#include "src/nn/conv/intake.h"

namespace bndbm::conv {

/// A layer's weight and bias with its normalization folded in.
struct Filters {
  at::Tensor weight;
  at::Tensor bias;
};
Filters filters_of(const LayerImpl& layer);

/// The first layer's on normalized patches that are not yet whitened.
Filters patch_filters(const ConvDBMImpl& model);

/// The states of the Gaussian units, [images, places down, places across, values].
at::Tensor visible_states(const ConvDBMImpl& model, const at::Tensor& maps);

/// What the second layer sees of first-layer maps with so many `places`.
engine::Window upper_window(const ConvDBMImpl& model, Shape places);

/// The first layer's probabilities from below, pooled into cells.
at::Tensor cells_of(const ConvDBMImpl& model, const at::Tensor& maps);

/// The plain machine for visible states with so many `places`.
engine::Machine machine_for(const ConvDBMImpl& model, Shape places);

/// Folds the model once, and then gives each layer's features.
class Extractor {
 public:
  /// `model` outlives it.
  explicit Extractor(const ConvDBMImpl& model);

  Tensors operator()(const at::Tensor& maps) const;
  Tensors operator()(const Images& images, const at::Tensor& numbers) const;

 private:
  [[nodiscard]] Tensors upwards(const at::Tensor& maps) const;
  [[nodiscard]] Tensors by_passes(const at::Tensor& maps) const;
  [[nodiscard]] ops::Pooling grid(Shape places) const;

  const ConvDBMImpl& model_;
  std::vector<Filters> layers_;
};

/// The features of all layers, side by side, of the images with these `numbers`.
at::Tensor all_features(const ConvDBMImpl& model, const Images& images, const at::Tensor& numbers);

/// The logits for the features of all layers, each times its entry of `kept` if that is defined.
at::Tensor logits_of(const ConvClassifierImpl& model, const Tensors& features,
                     const at::Tensor& kept = {});

}  // namespace bndbm::conv
