#include "src/nn/reservoir.h"

#include <ATen/CPUGeneratorImpl.h>

#include "src/nn/description.h"
#include "src/nn/fold.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

constexpr const char* kStatesName = "reservoir";
constexpr int64_t kMostBytes = 2'000'000;
constexpr int64_t kWitnesses = 16;

// The odd layers of some `rows` of a reservoir.
Tensors odd_layers(const at::Tensor& rows, const engine::Machine& machine) {
  Tensors states(machine.layers());
  int64_t first = 0;
  for (size_t layer = 1; layer < states.size(); layer += 2) {
    const at::Tensor& bias = machine.biases[layer];
    states[layer] =
        rows.narrow(1, first, bias.size(0)).to(bias) + machine.units[layer]->range().least;
    first += bias.size(0);
  }
  return states;
}

double density_of(const at::Tensor& rows, const engine::Machine& machine) {
  const engine::Machine wide = machine.to(at::kDouble);
  return wide.marginal(odd_layers(rows.slice(0, 0, kWitnesses), wide), 1).mean().item<double>();
}

}  // namespace

std::shared_ptr<const Reservoir> reservoir_from(const engine::Rung& rung, LogPartition log_z,
                                                RandomKey key) {
  Tensors parts;
  for (size_t layer = 1; layer < rung.states.size(); layer += 2) {
    parts.push_back(rung.states[layer] - rung.machine.units[layer]->range().least);
  }
  const at::Tensor all = at::cat(parts, 1);
  const int64_t count = std::clamp<int64_t>(kMostBytes / all.size(1), 1, all.size(0));
  const at::Tensor states = all.index_select(0, rung.pick(count, key)).to(at::kCPU, at::kByte);
  return std::make_shared<Reservoir>(states, log_z, density_of(states, rung.machine));
}

const Reservoir* current_reservoir(const DBMImpl& model, const engine::Machine& machine) {
  // Another dtype or processor rounds the fold differently.
  constexpr double kRounding = 0.002;
  const Reservoir* found = model.reservoir.get();
  return found != nullptr &&
                 std::abs(density_of(found->states, machine) - found->density) < kRounding
             ? found
             : nullptr;
}

Tensors reservoir_states(const Reservoir& reservoir, const engine::Machine& machine, int64_t count,
                         RandomKey key) {
  const int64_t size = reservoir.states.size(0);
  const at::Tensor order = at::randperm(size, at::detail::createCPUGenerator(key.seed), at::kLong);
  Tensors states =
      odd_layers(reservoir.states.index_select(0, order.take(at::arange(count) % size)), machine);
  for (int64_t layer = 0; layer < std::ssize(states); layer += 2) {
    states[layer] = machine.units[layer]->draw(machine.signal(states, layer), key.fork(layer));
  }
  return states;
}

Stored store_with_reservoir(const DBMImpl& model) {
  const PlainMath plain_math;
  Json description = describe(model);
  const Reservoir* reservoir = model.reservoir ? current_reservoir(model, fold(model)) : nullptr;
  if (reservoir == nullptr) {
    return store(model, description);
  }
  description["reservoir"] = {{"samples", reservoir->states.size(0)},
                              {"log_z", reservoir->log_z.value},
                              {"log_z_error", reservoir->log_z.error},
                              {"effective_samples", reservoir->log_z.effective_samples},
                              {"density", reservoir->density}};
  Stored stored = store(model, description);
  stored.tensors[kStatesName] = reservoir->states;
  return stored;
}

void restore_reservoir(DBMImpl& model, const Stored& stored, const ParsedJson& description) {
  if (!description.contains("reservoir")) {
    return;
  }
  const ParsedJson& own = description["reservoir"];
  const Reservoir found{stored.tensor(kStatesName).clone(),
                        {own.at("log_z"), own.at("log_z_error"), own.at("effective_samples")},
                        own.at("density")};
  int64_t width = 0;
  for (size_t layer = 1; layer < model.layers.size(); layer += 2) {
    width += model.options.sizes()[layer];
  }
  TORCH_CHECK(model.has_energy() && found.states.scalar_type() == at::kByte &&
                  found.states.numel() > 0 &&
                  found.states.sizes().equals({whole_number(own, "samples"), width}) &&
                  found.log_z.error >= 0,
              kDamaged, "its reservoir has a wrong shape, type or value");
  model.reservoir = std::make_shared<Reservoir>(found);
}

}  // namespace bndbm
