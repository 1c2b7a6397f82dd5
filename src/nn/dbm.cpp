#include <bndbm/nn/dbm.h>

#include "src/nn/fold.h"
#include "src/nn/names.h"
#include "src/nn/rows.h"

namespace bndbm {
namespace {

void check(const DBMOptions& options) {
  const at::IntArrayRef sizes = options.sizes();
  TORCH_CHECK(sizes.size() >= 2 && std::ranges::min(sizes) >= 1,
              "DBM: expected a visible size and at least one hidden size, all above 0, got ",
              sizes);
  TORCH_CHECK(options.mean_field_steps() >= 1, "DBM: expected at least 1 mean-field step, got ",
              options.mean_field_steps());
  const double spread = options.weight_std().value_or(0);
  TORCH_CHECK(std::isfinite(spread) && spread >= 0, "DBM: expected a weight_std of 0 or more, got ",
              spread);
  for (const int64_t layer : options.normalized().value_or(std::vector<int64_t>())) {
    TORCH_CHECK(options.kind() == Kind::BatchNormalized,
                "DBM: only a batch-normalized model has normalized layers");
    TORCH_CHECK(layer >= 1 && layer < std::ssize(sizes), "DBM: cannot normalize layer ", layer,
                "; the hidden layers are 1 to ", sizes.size() - 1);
  }
  TORCH_CHECK(options.columns().empty() || std::ssize(options.columns()) == sizes[0],
              "DBM: expected ", sizes[0], " column names, got ", options.columns().size());
  const at::IntArrayRef image = options.image_shape();
  TORCH_CHECK(
      image.empty() || (image.size() == 2 && image[0] > 0 && image[0] * image[1] == sizes[0]),
      "DBM: an image of shape ", image, " does not have ", sizes[0], " pixels");
}

bool is_normalized(const DBMOptions& options, int64_t layer) {
  if (const auto& chosen = options.normalized()) {
    return std::ranges::count(*chosen, layer) > 0;
  }
  return options.kind() == Kind::BatchNormalized && layer > 1;
}

// A first layer that is wider than its input starts as mostly noise. If it were also sparse and
// strongly tied to the layer above, the two would form deep modes that no chain finds.
double boldness(const DBMOptions& options) {
  const auto& sizes = options.sizes();
  return std::sqrt(std::min(static_cast<double>(sizes[0]) / static_cast<double>(sizes[1]), 1.0));
}

// The bias at which about 25 units are on, but no more than half and no fewer than 1 in 20.
double sparse_bias(int64_t units) {
  const double activity = std::clamp(25.0 / static_cast<double>(units), 0.05, 0.5);
  return std::log(activity / (1 - activity));
}

// The `stable` starting point is explained in docs/model.md; the others start as the paper does.
LayerOptions layer_options(const DBMOptions& options, int64_t index) {
  const int64_t units = options.sizes()[index];
  if (index == 0) {
    return {0, units};
  }
  const bool stable = options.recipe() == Recipe::Stable;
  const bool normalized = is_normalized(options, index);
  LayerOptions layer(options.sizes()[index - 1], units);
  layer.weight_std(0.1);
  if (stable) {
    layer.weight_std(normalized ? 0.3 : index == 1 ? 0.05 : 0.1);
    layer.initial_bias(index == 1 && !normalized ? boldness(options) * sparse_bias(units) : 0);
  }
  layer.weight_std(options.weight_std().value_or(layer.weight_std()));
  if (normalized) {
    layer.normalization(NormalizationOptions(units)
                            .initial_scale(stable ? 3 * boldness(options) : 1)
                            .epsilon(options.epsilon())
                            .learn_scale(options.learn_scale())
                            .learn_shift(options.learn_shift())
                            .stepwise(options.recipe() == Recipe::Paper));
  }
  return layer;
}

// Runs mean-field on slices of `data` and keeps what `keep(folded, values)` returns.
template <typename Keep>
Tensors map_mean_field(const DBMImpl& model, const at::Tensor& data, const Keep& keep) {
  const at::NoGradGuard no_grad;
  const EnergyParameters folded = fold(model);
  const auto work = [&](const at::Tensor& rows) -> Tensors {
    return keep(folded, infer(model, folded, inference_input(model, rows),
                              model.options.mean_field_steps()));
  };
  const at::Tensor rows = checked_rows(model, data);
  const bool uses_batch_statistics = !model.has_energy() && model.is_training();
  return uses_batch_statistics ? work(rows) : map_rows(rows, work);
}

}  // namespace

DBMImpl::DBMImpl(DBMOptions options) : options(std::move(options)) { DBMImpl::reset(); }

void DBMImpl::reset() {
  check(options);
  layers.clear();
  for (size_t index = 0; index < options.sizes().size(); ++index) {
    layers.emplace_back(register_module(
        layer_name(index), Layer(layer_options(options, static_cast<int64_t>(index)))));
  }
  initialized = register_buffer("initialized", torch::zeros({}));
}

void DBMImpl::pretty_print(std::ostream& stream) const {
  stream << "bndbm::DBM(sizes=" << at::IntArrayRef(options.sizes())
         << ", kind=" << name_of(kKindNames, options.kind())
         << ", recipe=" << name_of(kRecipeNames, options.recipe())
         << ", binarize=" << name_of(kBinarizeNames, options.binarize()) << ")";
}

at::Tensor DBMImpl::forward(const at::Tensor& visible) {
  return map_mean_field(*this, visible, [](const EnergyParameters&, const Tensors& values) {
    return Tensors{values.back()};
  })[0];
}

Tensors DBMImpl::mean_field(const at::Tensor& visible) const {
  return map_mean_field(*this, visible, [](const EnergyParameters&, const Tensors& values) {
    return Tensors(values.begin() + 1, values.end());
  });
}

at::Tensor DBMImpl::reconstruct(const at::Tensor& visible) const {
  return map_mean_field(*this, visible, [](const EnergyParameters& folded, const Tensors& values) {
    return Tensors{conditional(folded, values, 0)};
  })[0];
}

at::Tensor DBMImpl::sample(int64_t count, int64_t steps,
                           const std::optional<at::Generator>& generator) const {
  const at::Tensor probabilities = sample_probabilities(count, steps, generator);
  return ops::draw(probabilities, RandomKey::from(generator));
}

at::Tensor DBMImpl::sample_probabilities(int64_t count, int64_t steps,
                                         const std::optional<at::Generator>& generator) const {
  TORCH_CHECK(count >= 1 && steps >= 1,
              "DBM::sample: expected a count and steps of 1 or more, got ", count, " and ", steps);
  const at::NoGradGuard no_grad;
  const EnergyParameters folded = fold(*this);
  const Tensors start = initial_states(folded, count, RandomKey::from(generator));
  const Tensors states = has_energy() ? gibbs(folded, start, steps, generator)
                                      : stepwise_sweeps(folded, start, steps, normalizer(*this),
                                                        RandomKey::from(generator));
  return conditional(folded, states, 0);
}

EnergyParameters DBMImpl::energy_parameters() const {
  TORCH_CHECK(has_energy(), kNoEnergy);
  const at::NoGradGuard no_grad;
  const EnergyParameters folded = fold(*this);
  const auto copy = [](const at::Tensor& tensor) { return tensor.clone(); };
  return {c10::fmap(folded.weights, copy), c10::fmap(folded.biases, copy),
          c10::fmap(folded.means, copy)};
}

bool DBMImpl::has_energy() const {
  return std::ranges::none_of(
      layers, [](const Layer& layer) { return layer->norm && layer->norm->options.stepwise(); });
}

bool DBMImpl::is_centered() const {
  return options.kind() == Kind::Centered ||
         (options.kind() == Kind::BatchNormalized && options.recipe() == Recipe::Stable);
}

}  // namespace bndbm
