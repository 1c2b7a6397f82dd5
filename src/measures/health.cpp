#include <bndbm/measures/health.h>

#include "src/nn/checked.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/storage/stored.h"

namespace bndbm {
namespace {

LayerHealth health_of(const at::Tensor& values, const at::Tensor& signal, ValueRange range) {
  const at::Tensor dead = values.amax(0) < std::lerp(range.least, range.most, 0.01);
  const at::Tensor saturated = values.amin(0) > std::lerp(range.least, range.most, 0.99);
  const at::Tensor centered = (values - values.mean(0)) * ~(dead | saturated);
  const at::Tensor unit = centered / centered.square().sum(0).sqrt().clamp_min(1e-4);
  const at::Tensor duplicate = (unit.t().mm(unit).triu(1).abs() > 0.95).any(0);
  return {
      dead.sum().item<int64_t>(),      saturated.sum().item<int64_t>(),
      duplicate.sum().item<int64_t>(), values.mean().item<double>(),
      signal.mean().item<double>(),    (signal - signal.mean(0)).square().mean().item<double>()};
}

}  // namespace

double reconstruction_error(const DBM& model, const Rows& data) {
  check_rows(model->options, data);
  TORCH_CHECK(data.size() > 0, "there are no rows to reconstruct");
  const at::Tensor errors = data.map([&](const at::Tensor& part) {
    return (checked::reconstruct(*model, part) - inference_input(*model, part))
        .square()
        .nanmean(1, true);
  });
  return errors.to(at::kDouble).nanmean().item<double>();
}

std::vector<LayerHealth> layer_health(const DBM& model, const Rows& data) {
  const at::NoGradGuard no_grad;
  check_rows(model->options, data);
  const at::Tensor rows = spread_rows(data, 5000);
  TORCH_CHECK(rows.size(0) > 0, "there are no rows to measure");
  const engine::Machine machine = fold(*model);
  const int64_t steps = model->options.mean_field_steps();
  const Tensors values = infer(machine, inference_input(*model, rows), steps);
  std::vector<LayerHealth> layers;
  for (size_t layer = 1; layer < values.size(); ++layer) {
    const at::Tensor signal = machine.signal(values, layer);
    layers.push_back(health_of(
        values[layer], machine.normalize ? machine.normalize(layer, steps - 1, signal) : signal,
        machine.units[layer]->range()));
  }
  return layers;
}

std::string health_json(const std::vector<LayerHealth>& layers) {
  const Json all = c10::fmap(layers, [](const LayerHealth& layer) {
    return Json{{"mean_activity", layer.mean_activity},     {"signal_mean", layer.signal_mean},
                {"signal_variance", layer.signal_variance}, {"dead_units", layer.dead},
                {"saturated_units", layer.saturated},       {"duplicate_units", layer.duplicate}};
  });
  return all.dump();
}

}  // namespace bndbm
