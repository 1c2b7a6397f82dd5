#include "src/directed/description.h"

#include "src/nn/description.h"

namespace bndbm {
namespace {

template <typename Options>
Json describe_layers(const char* type, const char* model, const Options& options) {
  Json description = description_of_type(type);
  description.update({{"model", model},
                      {"inputs", options.inputs()},
                      {"sizes", options.sizes()},
                      {"input_columns", options.input_columns()},
                      {"output_columns", options.output_columns()},
                      {"input_schema", describe(options.input_schema())},
                      {"output_schema", describe(options.output_schema())}});
  return description;
}

template <typename Options>
Options layers_described(const ParsedJson& description) {
  return Options(whole_number(description, "inputs"), whole_numbers(description, "sizes"))
      .input_schema(schema_described(description.at("input_schema")))
      .output_schema(schema_described(description.at("output_schema")))
      .input_columns(description.at("input_columns").get<std::vector<std::string>>())
      .output_columns(description.at("output_columns").get<std::vector<std::string>>());
}

}  // namespace

Json describe(const SBNImpl& model) {
  Json description = describe_layers("SBN", "sbn", model.options);
  description.update({{"bias", model.options.bias()},
                      {"binarize", name_of(kBinarizeNames, model.options.binarize())},
                      {"image_shape", model.options.image_shape()}});
  return description;
}

Json describe(const GaussianNetworkImpl& model) {
  Json description = describe_layers("GaussianNetwork", "gaussian", model.options.value());
  description["width"] = model.options.value().width();
  return description;
}

SBNOptions sbn_options(const ParsedJson& description) {
  return layers_described<SBNOptions>(description)
      .bias(description.at("bias").get<bool>())
      .binarize(named(kBinarizeNames, description.at("binarize")))
      .image_shape(whole_numbers(description, "image_shape"));
}

GaussianOptions gaussian_options(const ParsedJson& description) {
  return layers_described<GaussianOptions>(description).width(whole_number(description, "width"));
}

}  // namespace bndbm
