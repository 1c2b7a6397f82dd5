#include <bndbm/names.h>
#include <bndbm/nn/dbm.h>

#include "src/nn/checked.h"
#include "src/nn/description.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "src/nn/reservoir.h"
#include "src/nn/steady.h"
#include "src/storage/archive.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

// Runs mean-field on slices of checked `rows` and keeps what `keep(machine, values)` returns.
template <typename Keep>
Tensors map_mean_field(const DBMImpl& model, const at::Tensor& rows, const Keep& keep) {
  const PlainMath plain_math;
  const auto steady = steady_for(model);
  const auto rounding = model.options.narrow() ? engine::Rounding::Guarded : engine::Rounding::None;
  const engine::Machine machine = fold(model);
  const auto work = [&](const at::Tensor& some) -> Tensors {
    return keep(machine, infer(machine, inference_input(model, some),
                               model.options.mean_field_steps(), rounding));
  };
  const bool uses_batch_statistics = !model.has_energy() && model.is_training();
  return uses_batch_statistics ? work(rows) : map_rows(rows, work);
}

// The values of so many of the highest layers.
Tensors top_values(const DBMImpl& model, const at::Tensor& rows, size_t layers) {
  constexpr int64_t kMostRowsToLeaveUnfolded = 4;
  const auto highest = [=](const Tensors& values) {
    return at::TensorList(values).slice(values.size() - layers).vec();
  };
  if (rows.size(0) <= kMostRowsToLeaveUnfolded && model.layers.front()->bias.is_cpu()) {
    const PlainMath plain_math;
    if (const auto values = infer_unfolded(model, inference_input(model, rows))) {
      return highest(*values);
    }
  }
  return map_mean_field(
      model, rows, [&](const engine::Machine&, const Tensors& values) { return highest(values); });
}

at::Tensor sampled_means(const DBMImpl& model, int64_t count, int64_t steps,
                         const std::optional<at::Generator>& generator) {
  TORCH_CHECK(count >= 1 && steps >= 1,
              "DBM::sample: expected a count and steps of 1 or more, got ", count, " and ", steps);
  const PlainMath plain_math;
  const auto steady = steady_for(model);
  const engine::Machine machine = fold(model);
  const Reservoir* samples = current_reservoir(model, machine);
  if (anneals_chains(model.options) && samples == nullptr) {
    const at::Tensor nothing_given = at::full_like(machine.means[0], NAN).expand({count, -1});
    return checked::chain_probabilities(model, nothing_given, steps, RandomKey::from(generator));
  }
  const RandomKey key = RandomKey::from(generator);
  engine::Sweep chains(machine, samples != nullptr ? reservoir_states(*samples, machine, count, key)
                                                   : machine.initial_states(count, key));
  return machine.conditional(chains.gibbs(steps, RandomKey::from(generator)).states(), 0);
}

}  // namespace

Tensors checked::mean_field(const DBMImpl& model, const at::Tensor& rows) {
  return top_values(model, rows, model.layers.size() - 1);
}

at::Tensor checked::reconstruct(const DBMImpl& model, const at::Tensor& rows) {
  return map_mean_field(model, rows, [&](const engine::Machine& machine, const Tensors& values) {
    return Tensors{values_of(model, machine.conditional(values, 0))};
  })[0];
}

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

void DBMImpl::save(torch::serialize::OutputArchive& archive) const {
  Module::save(archive);
  write_description(archive, describe(*this));
}

void DBMImpl::load(torch::serialize::InputArchive& archive) {
  check_description(archive, describe(*this));
  Module::load(archive);
}

at::Tensor DBMImpl::forward(const at::Tensor& visible) {
  const auto steady = steady_for(*this);
  return top_values(*this, checked_rows(options, visible), 1)[0];
}

Tensors DBMImpl::mean_field(const at::Tensor& visible) const {
  const auto steady = steady_for(*this);
  return checked::mean_field(*this, checked_rows(options, visible));
}

at::Tensor DBMImpl::reconstruct(const at::Tensor& visible) const {
  return checked::reconstruct(*this, checked_rows(options, visible));
}

at::Tensor DBMImpl::sample(int64_t count, int64_t steps,
                           const std::optional<at::Generator>& generator) const {
  const at::Tensor means = sampled_means(*this, count, steps, generator);
  return values_of(*this, visible_units(options)->draw_at(means, RandomKey::from(generator)));
}

at::Tensor DBMImpl::sample_probabilities(int64_t count, int64_t steps,
                                         const std::optional<at::Generator>& generator) const {
  return values_of(*this, sampled_means(*this, count, steps, generator));
}

EnergyParameters DBMImpl::energy_parameters() const {
  TORCH_CHECK(has_energy(), kNoEnergy);
  const PlainMath plain_math;
  const engine::Machine machine = fold(*this);
  TORCH_CHECK(machine.is_fusable() && options.groups().empty(),
              "EnergyParameters hold Bernoulli units only");
  const auto copy = [](const at::Tensor& tensor) { return tensor.clone(); };
  return {c10::fmap(machine.weights(), copy), c10::fmap(machine.biases, copy),
          c10::fmap(machine.means, copy)};
}

bool DBMImpl::has_energy() const {
  return std::ranges::none_of(
      layers, [](const Layer& layer) { return layer->norm && layer->norm->options.stepwise(); });
}

bool DBMImpl::is_centered() const {
  return options.kind() == Kind::Centered ||
         (options.kind() == Kind::BatchNormalized && rules_of(options).centers);
}

}  // namespace bndbm
