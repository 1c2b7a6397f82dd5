#include "src/nn/conv/description.h"

#include "src/nn/conv/geometry.h"
#include "src/nn/description.h"

namespace bndbm {

Json describe(const ConvDBMImpl& model) {
  const ConvOptions& options = model.options;
  // The options may have been changed since the model was made.
  conv::check_options(options);
  Json description = description_of_type("ConvDBM");
  description.update({{"channels", options.channels()},
                      {"patch", options.patch()},
                      {"filters", options.filters()},
                      {"pool", options.pool()},
                      {"pixels", options.pixels()},
                      {"mean_field_steps", options.mean_field_steps()},
                      {"mirror", options.mirror()},
                      {"features", conv::count_features(options)},
                      {"schema", describe(options.schema())}});
  if (const auto& activity = options.activity()) {
    description["activity"] = *activity;
  }
  return description;
}

Json describe(const ConvClassifierImpl& model) {
  Json description = describe(*model.body);
  description.update({{"type", "ConvClassifier"}, {"classes", model.classes}});
  return description;
}

ConvOptions conv_options(const ParsedJson& description) {
  auto options =
      ConvOptions(whole_number(description, "channels"), whole_number(description, "patch"))
          .filters(whole_numbers(description, "filters"))
          .pool(whole_number(description, "pool"))
          .pixels(whole_number(description, "pixels"))
          .mean_field_steps(whole_number(description, "mean_field_steps"))
          .mirror(description.at("mirror").get<bool>())
          .schema(schema_described(description.at("schema")));
  if (description.contains("activity")) {
    options.activity(description["activity"].get<double>());
  }
  conv::check_options(options);
  return options;
}

}  // namespace bndbm
