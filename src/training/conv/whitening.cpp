#include "src/training/conv/whitening.h"

#include "src/nn/conv/inference.h"

namespace bndbm::conv {
namespace {

// The deviation of a whitened value given the hidden units, which the states are measured in.
constexpr double kPatchNoise = 0.33;
constexpr double kMapNoise = 0.4;

class Covariance {
 public:
  void add(const at::Tensor& values) {
    const at::Tensor rows = values.flatten(0, -2);
    shift_ = shift_.defined() ? shift_ : rows.mean(0);
    const at::Tensor deviations = rows - shift_;
    sums_ = sums_ + deviations.sum(0).to(at::kCPU, at::kDouble);
    products_ = products_ + ops::product(deviations.t(), deviations).to(at::kCPU, at::kDouble);
    count_ += rows.size(0);
  }

  [[nodiscard]] at::Tensor mean() const { return shift_.cpu() + sums_ / count_; }
  [[nodiscard]] at::Tensor matrix() const {
    return products_ / count_ - (sums_ / count_).outer(sums_ / count_);
  }

 private:
  at::Tensor shift_;
  at::Tensor sums_ = at::zeros({}, at::kDouble);
  at::Tensor products_ = sums_;
  int64_t count_ = 0;
};

// The `count` directions with the most variance, and their variances. An eigenvector's sign is
// LAPACK's choice, so it is fixed here.
std::pair<at::Tensor, at::Tensor> leading(const at::Tensor& covariance, int64_t count) {
  const auto [variances, all] = at::linalg_eigh(covariance);
  const at::Tensor directions = all.slice(1, -count);
  return {directions * directions.gather(0, directions.abs().argmax(0, true)).sign(),
          variances.slice(0, -count).clamp_min(0)};
}

// Each variance counts with the mean of all added. Whitening in full would blow up the directions
// that hold little but noise.
at::Tensor whitened(const at::Tensor& directions, const at::Tensor& variances) {
  constexpr double kLeastVariance = 1e-6;
  return directions * (variances + variances.mean() + kLeastVariance).rsqrt();
}

// By ZCA, so that a filter is still a picture.
void whiten_patches(ConvDBMImpl& model, const Crops& crops, RandomKey key) {
  constexpr int64_t kPatches = 50000;
  Covariance patches;
  crops.survey(kPatches, 1, key, [&](const at::Tensor& maps) {
    patches.add(ops::contrast_normalized(maps.flatten(1), kContrastFloor));
  });
  const auto [directions, variances] = leading(patches.matrix(), patch_values(model.options));
  model.patch_centre.copy_(patches.mean());
  model.patch_whitening.copy_(whitened(directions, variances).mm(directions.t()) / kPatchNoise);
}

// Channels first and then places, which costs far less than one whitening of both.
void whiten_maps(ConvDBMImpl& model, const Crops& crops, RandomKey key) {
  constexpr int64_t kSquares = 8000;
  constexpr double kLeastVariance = 1e-4;
  Covariance channels;
  crops.survey(kSquares / 2, kUpperPlaces, key.fork(0),
               [&](const at::Tensor& maps) { channels.add(cells_of(model, maps)); });
  const at::Tensor scales = (channels.matrix().diag() + kLeastVariance).rsqrt();
  const at::Tensor correlations = channels.matrix() * scales.outer(scales);
  model.map_centre.copy_(channels.mean());
  model.map_mixing.copy_(scales.unsqueeze(1) *
                         leading(correlations, model.map_mixing.size(1)).first);
  Covariance patches;
  crops.survey(kSquares, kUpperPlaces, key.fork(1), [&](const at::Tensor& maps) {
    patches.add(ops::patches(cells_of(model, maps).matmul(model.map_mixing), kUpperPatch));
  });
  const auto [directions, variances] = leading(patches.matrix(), model.map_whitening.size(1));
  // Standardized channels that vary at all give a mean variance of 1 or more. Maps that hardly do
  // are turned down, or the least change in the first layer would swamp the second.
  const double share = std::min(variances.mean().item<double>(), 1.0);
  model.map_whitening.copy_(whitened(directions, variances) * share / kMapNoise);
}

at::Tensor sampled_inputs(const ConvDBMImpl& model, size_t layer, const Crops& crops,
                          RandomKey key) {
  constexpr int64_t kRows = 4000;
  Tensors parts;
  crops.survey(layer == 0 ? kRows : kRows / 4, layer == 0 ? 1 : kUpperPlaces, key,
               [&](const at::Tensor& maps) { parts.push_back(inputs_of(model, layer, maps)); });
  return at::cat(parts);
}

}  // namespace

at::Tensor inputs_of(const ConvDBMImpl& model, size_t layer, const at::Tensor& maps) {
  if (layer == 0) {
    return visible_states(model, maps).flatten(0, 2);
  }
  const at::Tensor cells = cells_of(model, maps).sub_(model.map_centre);
  const at::Tensor mixed = ops::product(cells.flatten(0, 2), model.map_mixing)
                               .view({cells.size(0), cells.size(1), cells.size(2), -1});
  return ops::product(ops::patches(mixed, kUpperPatch).flatten(0, 2), model.map_whitening);
}

void whiten(ConvDBMImpl& model, size_t layer, const Crops& crops, RandomKey key) {
  layer == 0 ? whiten_patches(model, crops, key) : whiten_maps(model, crops, key);
}

void meet_activity(ConvDBMImpl& model, size_t layer, const Crops& crops, RandomKey key) {
  constexpr int kSteps = 30;
  const LayerImpl& own = *model.hidden[layer];
  const auto [weight, bias] = filters_of(own);
  const at::Tensor signal = ops::product(sampled_inputs(model, layer, crops, key), weight, bias);
  const double activity = activity_of(model.options, layer);
  at::Tensor move = at::zeros_like(bias);
  for (int step = 0; step < kSteps; ++step) {
    move += std::log(activity / (1 - activity)) - (signal + move).sigmoid_().mean(0).logit(1e-6);
  }
  own.bias.add_(own.norm ? move / own.norm->gain() : move);
  own.mean.fill_(activity);
}

void start_normalization(ConvDBMImpl& model, const Crops& crops, RandomKey key) {
  const LayerImpl& layer = *model.hidden[1];
  const NormalizationImpl& norm = *layer.norm;
  const auto [variance, mean] =
      at::var_mean(ops::product(sampled_inputs(model, 1, crops, key), layer.weight, layer.bias),
                   at::IntArrayRef{0}, /*unbiased=*/false);
  const at::Tensor gain = norm.gain();
  norm.shift.copy_(norm.at_step(mean, 0));
  norm.scale.copy_(gain * (variance + norm.options.epsilon()).sqrt());
  norm.running_mean.copy_(mean);
  norm.running_var.copy_(variance);
}

}  // namespace bndbm::conv
