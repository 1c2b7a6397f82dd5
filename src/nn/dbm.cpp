#include <bndbm/nn/dbm.h>

#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "src/nn/names.h"

namespace bndbm {
namespace {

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
  check_layout(options);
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
