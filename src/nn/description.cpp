#include "src/nn/description.h"

#include "src/nn/layout.h"

namespace bndbm {
namespace {

Json describe_as(const std::string& type, const DBMOptions& options) {
  // The options may have been changed since the model was made.
  check_layout(options);
  std::vector<std::string> kinds{unit_kind(options, 0)};
  std::vector<int64_t> normalized;
  for (int64_t layer = 1; layer < std::ssize(options.sizes()); ++layer) {
    kinds.push_back(unit_kind(options, layer));
    if (is_normalized(options, layer)) {
      normalized.push_back(layer);
    }
  }
  Json description = description_of_type(type);
  description.update({{"model", name_of(kKindNames, options.kind())},
                      {"sizes", options.sizes()},
                      {"unit_kinds", kinds},
                      {"recipe", name_of(kRecipeNames, options.recipe())},
                      {"binarize", name_of(kBinarizeNames, options.binarize())},
                      {"mean_field_steps", options.mean_field_steps()},
                      {"normalized", normalized},
                      {"learn_scale", options.learn_scale()},
                      {"learn_shift", options.learn_shift()},
                      {"epsilon", epsilon_of(options)},
                      {"image_shape", options.image_shape()},
                      {"schema", describe(options.schema())}});
  if (const auto& spread = options.weight_std()) {
    description["weight_std"] = *spread;
  }
  if (!options.columns().empty()) {
    description["columns"] = options.columns();
  }
  if (!options.groups().empty()) {
    description["groups"] = options.groups();
  }
  return description;
}

Json describe_type(const ColumnType& type) {
  Json description{{"kind", name_of(kColumnKindNames, type.kind)}};
  if (type.kind == ColumnKind::Ignored) {
    description["reason"] = type.reason;
  } else if (type.kind != ColumnKind::Number) {
    description["states"] = type.states;
  } else {
    description.update(
        {{"decimals", type.decimals}, {"date_format", type.date_format}, {"edges", type.edges}});
    for (const Bin& bin : type.bins) {
      description["bins"].push_back(
          {{"mean", bin.mean}, {"quantiles", bin.quantiles}, {"step", bin.step}});
    }
  }
  return description;
}

ColumnType type_described(const ParsedJson& description) {
  ColumnType type{named(kColumnKindNames, description.at("kind"))};
  if (type.kind == ColumnKind::Ignored) {
    description.at("reason").get_to(type.reason);
  } else if (type.kind != ColumnKind::Number) {
    description.at("states").get_to(type.states);
  } else {
    type.decimals = whole_number(description, "decimals");
    description.at("date_format").get_to(type.date_format);
    description.at("edges").get_to(type.edges);
    for (const ParsedJson& bin : description.at("bins")) {
      type.bins.push_back({bin.at("mean").get<double>(),
                           bin.at("quantiles").get<std::vector<double>>(),
                           bin.at("step").get<double>()});
    }
  }
  return type;
}

}  // namespace

Json describe(const Schema& schema) {
  Json description = Json::object();
  if (schema.scale) {
    description["scale"] = *schema.scale;
  }
  if (schema.byte_scale) {
    description["byte_scale"] = *schema.byte_scale;
  }
  if (!schema.spellings.empty()) {
    description["spellings"] = schema.spellings;
  }
  if (!schema.types.empty()) {
    description["types"] = c10::fmap(schema.types, describe_type);
  }
  if (!schema.alphabet.empty()) {
    description["alphabet"] = schema.alphabet;
  }
  if (schema.label_column) {
    description["label_column"] = *schema.label_column;
  }
  if (schema.gaps) {
    description["gaps"] = true;
  }
  if (schema.gaussian) {
    description["gaussian"] = true;
  }
  return description;
}

Schema schema_described(const ParsedJson& description) {
  Schema schema;
  if (description.contains("scale")) {
    schema.scale = description["scale"].get<double>();
  }
  if (description.contains("byte_scale")) {
    schema.byte_scale = description["byte_scale"].get<double>();
  }
  schema.spellings = description.value("spellings", schema.spellings);
  if (description.contains("types")) {
    schema.types = c10::fmap(description["types"], type_described);
  }
  schema.alphabet = description.value("alphabet", "");
  if (description.contains("label_column")) {
    schema.label_column = description["label_column"].get<std::string>();
  }
  schema.gaps = description.value("gaps", false);
  schema.gaussian = description.value("gaussian", false);
  return schema;
}

Json describe(const DBMImpl& model) { return describe_as("DBM", model.options); }

Json describe(const ClassifierImpl& model) {
  Json description = describe_as("Classifier", model.options.body());
  description["classes"] = model.options.classes();
  if (model.options.shortcuts()) {
    description["shortcuts"] = true;
  }
  return description;
}

DBMOptions dbm_options(const ParsedJson& description) {
  DBMOptions options(whole_numbers(description, "sizes"));
  options.kind(named(kKindNames, description.at("model")))
      .recipe(named(kRecipeNames, description.at("recipe")))
      .binarize(named(kBinarizeNames, description.at("binarize")))
      .mean_field_steps(whole_number(description, "mean_field_steps"))
      .normalized(whole_numbers(description, "normalized"))
      .learn_scale(description.at("learn_scale").get<bool>())
      .learn_shift(description.at("learn_shift").get<bool>())
      .epsilon(description.at("epsilon").get<double>())
      .unit_kinds(description.at("unit_kinds").get<std::vector<std::string>>())
      .schema(schema_described(description.at("schema")))
      .columns(description.value("columns", std::vector<std::string>()))
      .image_shape(whole_numbers(description, "image_shape"));
  if (description.contains("weight_std")) {
    options.weight_std(description["weight_std"].get<double>());
  }
  if (description.contains("groups")) {
    options.groups(whole_numbers(description, "groups"));
  }
  return options;
}

ClassifierOptions classifier_options(const ParsedJson& description) {
  return ClassifierOptions(dbm_options(description),
                           description.at("classes").get<std::vector<std::string>>())
      .shortcuts(description.value("shortcuts", false));
}

}  // namespace bndbm
