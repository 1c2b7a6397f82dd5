// Models, data and labels as the subcommands take them in.
#pragma once

#include "src/cli/command.h"

namespace bndbm::cli {

DBM load_dbm(const std::string& path, at::Device device, std::optional<Binarize> binarize = {});

/// Reads rows in [0, 1]. If they are for a `model`, named columns are put in its order. Errors name
/// the file.
Dataset read_rows(const std::string& path, const ReadOptions& options,
                  const DBMOptions* model = nullptr);

/// Throws before any work is done if `path` cannot be written, or is one of the `inputs`.
void check_output(const std::string& path, const std::vector<std::string>& inputs);

/// The labels of `data`: its label column if `path` is "-", else those in that file.
std::vector<std::string> labels_for(const Dataset& data, const std::string& path);

/// The distinct labels, in numeric order if all are numbers.
std::vector<std::string> distinct_labels(const std::vector<std::string>& labels);

/// Each label's place in `classes`, to which new labels are added.
at::Tensor class_numbers(const std::vector<std::string>& labels, std::vector<std::string>& classes);

/// `--layer`: the top layer, all hidden layers side by side, or one by its number.
at::Tensor layer_features(const DBM& model, const at::Tensor& rows,
                          const std::optional<std::string>& layer);

constexpr const char* kLayerHelp = "top (default), all, or a hidden layer's number from 1";

Json to_json(const std::vector<LayerHealth>& layers);

}  // namespace bndbm::cli
