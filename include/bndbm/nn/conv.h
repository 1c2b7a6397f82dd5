// The convolutional Boltzmann machine and its classifier. docs/images.md has the mathematics.
#pragma once

#include <bndbm/nn/images.h>
#include <bndbm/nn/layer.h>
#include <bndbm/ops.h>
#include <bndbm/schema.h>
#include <torch/nn/modules/linear.h>

namespace bndbm {

struct ConvOptions {
  ConvOptions(int64_t channels, int64_t patch) : channels_(channels), patch_(patch) {}

  TORCH_ARG(int64_t, channels);
  /// The side of a first-layer filter, from 2 to 32 pixels.
  TORCH_ARG(int64_t, patch);
  /// The filters of each of one or two layers.
  TORCH_ARG(std::vector<int64_t>, filters) = { 400 };
  /// Each filter gives `pool` x `pool` features, whatever the image's size.
  TORCH_ARG(int64_t, pool) = 3;
  /// Images are resized to about so many pixels, and keep their proportions.
  TORCH_ARG(int64_t, pixels) = 1024;
  /// The share of the time that training wants a first-layer unit to be on. By default that which
  /// leaves 12 filters on at a place, but from 0.01 to 0.1.
  TORCH_ARG(std::optional<double>, activity);
  /// After the first pass, the second layer also speaks to the first.
  TORCH_ARG(int64_t, mean_field_steps) = 1;
  /// Averages an image's features with those of its mirror image.
  TORCH_ARG(bool, mirror) = false;
  /// What the values of arrays are divided by.
  TORCH_ARG(Schema, schema);
};

/// Why such a model has no likelihood, samples, filled gaps or couplings.
constexpr const char* kNoImageDistribution =
    "a convolutional model is a distribution over normalized patches and not over images, so it "
    "has no likelihood, scores or samples; judge its features with `bndbm probe`";

/// A deep Boltzmann machine whose filters slide over an image's normalized and whitened patches.
///
/// Its methods take [N, C, H, W] or grey [N, H, W] of any size, as bytes or in [0, 1]. Grey and
/// colour are converted. The methods change nothing and build no graph.
class BNDBM_API ConvDBMImpl : public Freezable<ConvDBMImpl> {
 public:
  explicit ConvDBMImpl(ConvOptions options);

  void reset() override;
  void pretty_print(std::ostream& stream) const override;
  /// For `torch::save` and `torch::load`, which throws if the saved model had other options.
  void save(torch::serialize::OutputArchive& archive) const override;
  void load(torch::serialize::InputArchive& archive) override;

  /// The features of all layers, side by side.
  at::Tensor forward(const at::Tensor& images);

  /// Each layer's, as [N, pool * pool * filters] with the filters innermost.
  [[nodiscard]] Tensors features(const Images& images) const;

  ConvOptions options;
  /// A normalized patch's visible states are (patch - centre) @ whitening.
  at::Tensor patch_centre;
  at::Tensor patch_whitening;
  /// The second layer sees the first one's pooled maps less a centre, mixed into fewer channels,
  /// cut into patches and whitened. With one layer these are undefined.
  at::Tensor map_centre;
  at::Tensor map_mixing;
  at::Tensor map_whitening;
  /// Registered as `hidden1` and `hidden2`. All places share a layer's tensors.
  std::vector<Layer> hidden;
  /// 1 once the whitening has been set from data.
  at::Tensor initialized;
};
TORCH_MODULE(ConvDBM);

/// A linear layer on the standardized features of such a machine. Gradients reach its filters, and
/// the images.
class BNDBM_API ConvClassifierImpl : public Freezable<ConvClassifierImpl> {
 public:
  /// Starts from a copy of `source`, or from random filters.
  ConvClassifierImpl(const ConvDBM& source, std::vector<std::string> classes);
  ConvClassifierImpl(ConvOptions options, std::vector<std::string> classes);

  void reset() override;
  void pretty_print(std::ostream& stream) const override;
  void save(torch::serialize::OutputArchive& archive) const override;
  void load(torch::serialize::InputArchive& archive) override;

  /// The logits, [N, classes].
  at::Tensor forward(const at::Tensor& images);

  /// Stops the lowest `count` layers of filters from learning, and lets the others learn.
  void freeze(int64_t count);

  /// The name of each logit.
  std::vector<std::string> classes;
  ConvDBM body;
  /// `finetune` sets these two from its first data.
  at::Tensor feature_mean;
  at::Tensor feature_std;
  torch::nn::Linear head = nullptr;
};
TORCH_MODULE(ConvClassifier);

}  // namespace bndbm
