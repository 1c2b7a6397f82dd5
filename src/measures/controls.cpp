// A probe of a model's layer, and of what it must beat.
#include <bndbm/measures/probe.h>

#include "src/measures/probe_classes.h"
#include "src/nn/checked.h"
#include "src/nn/input.h"
#include "src/nn/layer_choice.h"
#include "src/training/statistics.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

DBM control_for(const DBM& model, const Rows& rows, const std::optional<at::Generator>& generator) {
  const PlainMath plain_math;
  DBM control(DBMOptions(model->options.sizes())
                  .unit_kinds(model->options.unit_kinds())
                  .groups(model->options.groups())
                  .schema(model->options.schema())
                  .recipe(Recipe::Paper)
                  .binarize(model->options.binarize())
                  .mean_field_steps(model->options.mean_field_steps()));
  for (const Layer& layer : control->layers) {
    if (layer->weight.defined()) {
      layer->weight.normal_(0, 0.1, generator);
    }
  }
  control->to(model->initialized.device(), model->layers[0]->bias.scalar_type());
  start_visible_layer(*control, rows);
  start_hidden_layers(*control, rows, RandomKey::from(generator));
  control->eval();
  return control;
}

}  // namespace

DBM untrained_control(const DBM& model, const at::Tensor& data,
                      const std::optional<at::Generator>& generator) {
  return control_for(model, checked_rows(model->options, data), generator);
}

ProbeResult probe_layer(const DBM& model, const Rows& train,
                        const std::vector<std::string>& train_labels, const Rows& test,
                        const std::vector<std::string>& test_labels, const ProbeOptions& options,
                        const std::optional<at::Generator>& generator) {
  check_rows(model->options, train);
  check_rows(model->options, test);
  const ProbeClasses classes(train_labels, test_labels);
  const auto score = [&](const std::function<at::Tensor(const at::Tensor&)>& features) {
    return probe(train.map(features), classes.train, test.map(features), classes.test);
  };
  const auto score_model = [&](const DBM& source) {
    return score([&](const at::Tensor& rows) {
      return chosen_layer(checked::mean_field(*source, rows), options.layer().value_or("top"));
    });
  };
  ProbeResult result{classes.count, score_model(model), {}, {}};
  if (options.controls()) {
    result.untrained_accuracy = score_model(control_for(model, train, generator));
    result.raw_accuracy = score(
        [&](const at::Tensor& rows) { return with_means(*model, inference_input(*model, rows)); });
  }
  return result;
}

}  // namespace bndbm
