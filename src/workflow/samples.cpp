#include <bndbm/workflow/outputs.h>

#include "src/io/data/writer.h"
#include "src/nn/input.h"
#include "src/workflow/sides.h"

namespace bndbm {
namespace {

constexpr int64_t kDefaultSamples = 100;

at::Tensor last_probabilities(const SBNImpl& model, const at::Tensor& inputs,
                              const std::optional<at::Generator>& generator) {
  const at::Tensor first = inference_input(checked_rows(inputs, model.options.inputs()),
                                           model.initialized, model.options.binarize());
  const at::Tensor spins = 2 * at::bernoulli(first.cpu().clamp(0, 1), generator) - 1;
  const Tensors states = model.sample_states(spins, generator);
  return (2 * model.layers.back().ptr()->forward(states[states.size() - 2])).sigmoid();
}

at::Tensor samples_of(const AnyModel& model, bool as_picture, const SampleOptions& options,
                      const std::optional<at::Generator>& generator) {
  const int64_t count = options.count().value_or(options.inputs() ? 1 : kDefaultSamples);
  if (const auto* dbm = std::get_if<DBM>(&model)) {
    return as_picture ? (*dbm)->sample_probabilities(count, options.steps(), generator)
                      : (*dbm)->sample(count, options.steps(), generator);
  }
  const at::Tensor inputs = options.inputs()
                                ? options.inputs()->tensor().repeat_interleave(count, 0)
                                : at::empty({count, 0});
  if (const auto* sbn = std::get_if<SBN>(&model)) {
    return as_picture ? last_probabilities(**sbn, inputs, generator)
                      : (*sbn)->sample(inputs, generator);
  }
  TORCH_CHECK_VALUE(!as_picture,
                    "a Gaussian network's samples are not pictures; write .npy or .csv");
  auto gaussian = std::get<GaussianNetwork>(model);
  return Rows(inputs).map(
      [&](const at::Tensor& rows) { return gaussian->sample(rows, generator); });
}

}  // namespace

int64_t write_samples(const AnyModel& model, const std::filesystem::path& out,
                      const SampleOptions& options, const std::optional<at::Generator>& generator) {
  const at::NoGradGuard no_grad;
  TORCH_CHECK(!std::holds_alternative<Classifier>(model),
              "a classifier has no samples; use the model that it came from");
  TORCH_CHECK_VALUE(is_conditional(model) == options.inputs().has_value(),
                    options.inputs()
                        ? "this model takes no inputs; leave out DATA"
                        : "a conditional model needs rows of inputs: bndbm sample MODEL DATA");
  const bool as_picture = extension_of(out) == ".png";
  const at::Tensor samples = samples_of(model, as_picture, options, generator);
  const Schema schema = sides_of(model).second.schema.value();
  as_picture ? write_image_grid(samples, out, schema.image_shape)
             : write_table(samples, out, schema);
  return samples.size(0);
}

}  // namespace bndbm
