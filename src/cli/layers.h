// What the subcommands show of a model's layers.
#pragma once

#include "src/cli/command.h"
#include "src/io/any_model.h"

namespace bndbm::cli {

/// `--layer`: the top layer, all layers side by side, or one by its number.
at::Tensor layer_features(AnyModel model, const at::Tensor& rows,
                          const std::optional<std::string>& layer);

constexpr const char* kLayerHelp =
    "top (default), all, or a layer's number, from 1 beside the data";

Json to_json(const std::vector<LayerHealth>& layers);

}  // namespace bndbm::cli
