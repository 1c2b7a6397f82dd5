#include <bndbm/nn/classes.h>
#include <bndbm/workflow/defaults.h>

#include <numeric>

#include "src/nn/recipe.h"
#include "src/workflow/images.h"

namespace bndbm {
namespace {

template <typename Options>
Options directed_options(const Examples& data, std::vector<int64_t> sizes) {
  std::erase(sizes, 0);
  // The options list the layers in the order in which they are drawn.
  if (data.inputs.rows.width() == 0) {
    std::ranges::reverse(sizes);
  }
  sizes.push_back(data.outputs.rows.width());
  return Options(data.inputs.rows.width(), sizes)
      .input_schema(data.inputs.schema)
      .output_schema(data.outputs.schema);
}

std::vector<int64_t> default_layers(const Dataset& data) {
  if (data.schema.gaussian && data.schema.image_shape.empty()) {
    return {500};
  }
  if (data.schema.types.empty()) {
    return {500, 100};
  }
  return {std::clamp<int64_t>(std::ssize(data.rows.groups()), 96, 256)};
}

}  // namespace

DBMOptions dbm_options_for(const Dataset& data, std::vector<int64_t> hidden, Kind kind,
                           Recipe recipe, NegativePhase phase) {
  DBMOptions options(hidden.empty() ? default_layers(data) : std::move(hidden));
  options.kind(kind).recipe(recipe).schema(data.schema).groups(data.rows.groups());
  if (!options.groups().empty() || options.gaussian()) {
    options.binarize(Binarize::None);
  }
  if (kind == Kind::BatchNormalized && phase == NegativePhase::Probabilities &&
      rules_of(options).has_cd_prob_variant) {
    std::vector<int64_t> all(options.sizes().size());
    std::iota(all.begin(), all.end(), 1);
    options.normalized(all).learn_scale(false);
  }
  options.sizes().insert(options.sizes().begin(), data.rows.width());
  return options;
}

TrainOptions train_options_for(const Dataset& data) {
  // A table's columns often nearly fix each other, and persistent chains then hardly move.
  const bool is_table = !data.schema.types.empty() && data.schema.alphabet.empty();
  return TrainOptions()
      .row_weights(data.weights)
      .negative_phase(is_table ? NegativePhase::Contrastive : NegativePhase::Persistent);
}

AnyModel classifier_for(const AnyModel& source, const Dataset& data,
                        const std::vector<std::string>& labels) {
  if (conv_body(source) != nullptr) {
    const auto* filters = std::get_if<ConvDBM>(&source);
    return filters != nullptr ? ConvClassifier(*filters, classes_of(labels)) : source;
  }
  const auto* given = std::get_if<Classifier>(&source);
  const auto* machine = std::get_if<DBM>(&source);
  TORCH_CHECK(given != nullptr || machine != nullptr,
              "only a Boltzmann machine or a classifier can be fine-tuned");
  Classifier model = given != nullptr ? *given : Classifier(*machine, classes_of(labels));
  if (data.schema.label_column) {
    model->options.body().schema().label_column = data.schema.label_column;
  }
  return model;
}

SBNOptions sbn_options_for(const Examples& data, const std::vector<int64_t>& hidden) {
  return directed_options<SBNOptions>(data,
                                      hidden.empty() ? std::vector<int64_t>{200, 200} : hidden);
}

GaussianOptions gaussian_options_for(const Examples& data, const std::vector<int64_t>& hidden) {
  return directed_options<GaussianOptions>(data, hidden.empty() ? std::vector<int64_t>{8} : hidden);
}

}  // namespace bndbm
