#include "src/cli/layers.h"

#include <fmt/format.h>

#include "src/storage/file.h"

namespace bndbm::cli {
namespace {

Tensors gaussian_means(GaussianNetwork& model, const at::Tensor& rows) {
  Tensors means{rows.to(model->input_mean.options())};
  for (size_t index = 0; index < model->layers.size(); ++index) {
    means.push_back(model->conditional(index, means.back()).mean);
  }
  return {means.begin() + 1, means.end()};
}

}  // namespace

at::Tensor layer_features(AnyModel model, const at::Tensor& rows,
                          const std::optional<std::string>& layer) {
  const Tensors layers =
      std::visit(c10::overloaded([&](SBN& one) { return one->activities(rows); },
                                 [&](GaussianNetwork& one) { return gaussian_means(one, rows); },
                                 [&](auto& one) { return one->mean_field(rows); }),
                 model);
  const std::string name = lower_case(layer.value_or("top"));
  if (name == "all") {
    return at::cat(layers, 1);
  }
  for (size_t index = 1; index <= layers.size(); ++index) {
    if (name == std::to_string(index) || (name == "top" && index == layers.size())) {
      return layers[index - 1];
    }
  }
  throw UsageError(fmt::format("--layer: expected top, all or a number from 1 to {}, got {}",
                               layers.size(), name));
}

Json to_json(const std::vector<LayerHealth>& layers) {
  return c10::fmap(layers, [](const LayerHealth& layer) {
    return Json{{"mean_activity", layer.mean_activity},     {"signal_mean", layer.signal_mean},
                {"signal_variance", layer.signal_variance}, {"dead_units", layer.dead},
                {"saturated_units", layer.saturated},       {"duplicate_units", layer.duplicate}};
  });
}

}  // namespace bndbm::cli
