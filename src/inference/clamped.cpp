#include <bndbm/inference/clamped.h>

#include "src/engine/sweep.h"

namespace bndbm {

Tensors clamped_mean_field(const EnergyParameters& model, const Tensors& values,
                           const Tensors& known, int64_t steps) {
  const engine::Machine machine(model);
  return engine::Sweep(machine, values, {{.masks = known}}).mean_field(steps).states();
}

Tensors clamped_gibbs(const EnergyParameters& model, const Tensors& states, const Tensors& known,
                      int64_t sweeps, const std::optional<at::Generator>& generator) {
  const engine::Machine machine(model);
  // With no mask at all, the fused op would take over, and it refuses 0 sweeps.
  const Tensors masks = known.empty() ? Tensors(1) : known;
  return engine::Sweep(machine, states, {{.masks = masks}})
      .gibbs(sweeps, RandomKey::from(generator))
      .states();
}

}  // namespace bndbm
