#include "src/io/stored.h"

#include "src/nn/names.h"

namespace bndbm {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kDamaged = "the model is damaged, so get the file again: ";

torch::OrderedDict<std::string, at::Tensor> tensors_of(const torch::nn::Module& module) {
  auto tensors = module.named_parameters();
  tensors.update(module.named_buffers());
  return tensors;
}

StoredModel store_module(const torch::nn::Module& module, const Json& description) {
  StoredModel stored{description.dump(-1, ' ', false, Json::error_handler_t::replace), {}};
  for (const auto& item : tensors_of(module)) {
    TORCH_CHECK(item.value().isfinite().all().item<bool>(), "the model was not saved: ", item.key(),
                " is not finite, so its training diverged; try a lower learning rate");
    stored.tensors[item.key()] = item.value().detach().cpu().contiguous();
  }
  return stored;
}

const at::Tensor& stored_tensor(const StoredModel& stored, const std::string& name) {
  TORCH_CHECK(stored.tensors.contains(name), kDamaged, "it lacks ", name);
  return stored.tensors.at(name);
}

// The sizes are checked against the tensors before a module of those sizes is allocated.
void check_sizes(const StoredModel& stored, const std::vector<int64_t>& sizes) {
  for (size_t layer = 1; layer < sizes.size(); ++layer) {
    const std::string name = layer_name(layer) + ".weight";
    TORCH_CHECK(stored_tensor(stored, name).sizes().equals({sizes[layer - 1], sizes[layer]}),
                kDamaged, name, " does not have the sizes of its layers");
  }
}

void fill(torch::nn::Module& module, const StoredModel& stored) {
  const at::ScalarType dtype = stored_tensor(stored, "hidden1.weight").scalar_type();
  for (const auto& item : tensors_of(module)) {
    const at::Tensor& found = stored_tensor(stored, item.key());
    // Stepwise statistics have as many rows as training took steps.
    const size_t skip =
        item.key().find("running_") != std::string::npos && found.dim() == 2 ? 1 : 0;
    TORCH_CHECK(found.dim() == item.value().dim() && found.numel() > 0 &&
                    found.sizes().slice(skip) == item.value().sizes().slice(skip) &&
                    found.is_floating_point() && found.scalar_type() == dtype &&
                    found.isfinite().all().item<bool>(),
                kDamaged, item.key(), " has a wrong shape, type or value");
    item.value().set_data(found.clone());
  }
  module.eval();
}

// Calls `read` on the description, which must be of a version that this release knows.
template <typename Read>
auto read_description(const StoredModel& stored, const std::string& type, const Read& read) {
  try {
    const Json description = Json::parse(stored.description);
    const int version = description.at("format_version");
    TORCH_CHECK(version <= kFormatVersion, "the model has format version ", version,
                " and this bndbm reads up to ", kFormatVersion, "; upgrade bndbm");
    const std::string found = description.at("type");
    TORCH_CHECK(found == type, "expected a ", type, ", but this is a ", found);
    return read(description);
  } catch (const Json::exception& error) {
    TORCH_CHECK(false, kDamaged, error.what());
  }
}

template <typename Enum>
Enum named(const Names<Enum>& names, const std::string& name) {
  TORCH_CHECK(names.contains(name), kDamaged, "it names an unknown choice, ", name);
  return names.at(name);
}

DBMOptions dbm_options(const Json& description) {
  DBMOptions options(description.at("sizes").get<std::vector<int64_t>>());
  options.kind(named(kKindNames, description.at("model")))
      .recipe(named(kRecipeNames, description.at("recipe")))
      .binarize(named(kBinarizeNames, description.at("binarize")))
      .mean_field_steps(description.at("mean_field_steps").get<int64_t>())
      .normalized(description.at("normalized").get<std::vector<int64_t>>())
      .learn_scale(description.at("learn_scale").get<bool>())
      .learn_shift(description.at("learn_shift").get<bool>())
      .epsilon(description.at("epsilon").get<double>())
      .columns(description.value("columns", std::vector<std::string>()))
      .image_shape(description.at("image_shape").get<std::vector<int64_t>>());
  if (description.contains("weight_std")) {
    options.weight_std(description["weight_std"].get<double>());
  }
  return options;
}

}  // namespace

Json describe(const DBMImpl& model) {
  const DBMOptions& options = model.options;
  std::vector<size_t> normalized;
  for (size_t layer = 0; layer < model.layers.size(); ++layer) {
    if (model.layers[layer]->norm) {
      normalized.push_back(layer);
    }
  }
  Json description{{"format_version", kFormatVersion},
                   {"type", "DBM"},
                   {"model", name_of(kKindNames, options.kind())},
                   {"sizes", options.sizes()},
                   {"recipe", name_of(kRecipeNames, options.recipe())},
                   {"binarize", name_of(kBinarizeNames, options.binarize())},
                   {"mean_field_steps", options.mean_field_steps()},
                   {"normalized", normalized},
                   {"learn_scale", options.learn_scale()},
                   {"learn_shift", options.learn_shift()},
                   {"epsilon", options.epsilon()},
                   {"image_shape", options.image_shape()}};
  if (const auto& spread = options.weight_std()) {
    description["weight_std"] = *spread;
  }
  if (!options.columns().empty()) {
    description["columns"] = options.columns();
  }
  return description;
}

StoredModel store(const DBMImpl& model) { return store_module(model, describe(model)); }

DBM restore_dbm(const StoredModel& stored) {
  const DBMOptions options = read_description(stored, "DBM", dbm_options);
  check_sizes(stored, options.sizes());
  DBM model(options);
  fill(*model, stored);
  return model;
}

}  // namespace bndbm
