#include "src/nn/health.h"

#include "src/engine/sweep.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"

namespace bndbm {
namespace {

LayerHealth health_of_layer(const at::Tensor& values, const at::Tensor& signal, ValueRange range) {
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

std::vector<LayerHealth> health_of(const DBMImpl& model, const at::Tensor& rows) {
  const engine::Machine machine = fold(model);
  const int64_t steps = model.options.mean_field_steps();
  const Tensors values = infer(machine, inference_input(model, rows), steps);
  std::vector<LayerHealth> layers;
  for (size_t layer = 1; layer < values.size(); ++layer) {
    const at::Tensor signal = machine.signal(values, layer);
    layers.push_back(health_of_layer(
        values[layer], machine.normalize ? machine.normalize(layer, steps - 1, signal) : signal,
        machine.units[layer]->range()));
  }
  return layers;
}

}  // namespace bndbm
