#include "src/nn/health.h"

#include <bndbm/measures/health.h>

#include "src/nn/checked.h"
#include "src/nn/input.h"
#include "src/storage/stored.h"
#include "torch_ops/guards.h"

namespace bndbm {

double reconstruction_error(const DBM& model, const Rows& data) {
  check_rows(model->options, data);
  TORCH_CHECK(data.size() > 0, "there are no rows to reconstruct");
  const at::Tensor errors = data.map([&](const at::Tensor& part) {
    const LayerImpl& visible = *model->layers[0];
    const at::Tensor misses = checked::reconstruct(*model, part) -
                              inference_input(part, visible.bias, model->options.binarize());
    return (visible.standard ? misses / visible.standard->spread : misses)
        .square()
        .nanmean(1, true);
  });
  return errors.to(at::kDouble).nanmean().item<double>();
}

std::vector<LayerHealth> layer_health(const DBM& model, const Rows& data) {
  const PlainMath plain_math;
  check_rows(model->options, data);
  const at::Tensor rows = spread_rows(data, 5000);
  TORCH_CHECK(rows.size(0) > 0, "there are no rows to measure");
  return health_of(*model, rows);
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
