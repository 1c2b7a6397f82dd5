#include "src/engine/tempering.h"

#include <ATen/ATen.h>

namespace bndbm::engine {

at::Tensor log_density(const Machine& machine, Sweep& chains, const at::Tensor& beta) {
  at::Tensor total = machine.units[0]->log_normalizer(chains.signal(0, beta));
  for (size_t layer = 1; layer < machine.layers(); ++layer) {
    if (layer % 2 == 0) {
      total += machine.units[layer]->log_normalizer(chains.signal(layer, beta));
    } else {
      const at::Tensor& states = chains.states()[layer];
      const at::Tensor& base = chains.base()[layer];
      total += states.mv(base);
      total += states.mv(machine.biases[layer] - base).to(at::kDouble) * beta.flatten();
    }
  }
  return total;
}

Tensors parallel_tempering(const Machine& machine, const Tensors& states, int64_t temperatures,
                           int64_t sweeps, int64_t first_sweep, RandomKey key) {
  const int64_t rows = states[0].size(0);
  const int64_t block = rows / temperatures;
  const at::Tensor own = at::arange(rows, states[0].options().dtype(at::kLong));
  const at::Tensor level = own.floor_divide(block);
  const at::Tensor beta = (1 - level.to(states[0].dtype()) / temperatures).unsqueeze(1);
  Sweep chains(machine, states);
  for (int64_t sweep = 0; sweep < sweeps; ++sweep) {
    chains.pass(key.fork(2 * sweep), beta);
    // Even and odd pairs of levels take turns. A level with no partner is its own.
    at::Tensor partner = own + block * (1 - 2 * (level + first_sweep + sweep).remainder(2));
    partner = at::where((partner >= 0) & (partner < rows), partner, own);
    const at::Tensor gain = log_density(machine, chains, beta.index_select(0, partner)) -
                            log_density(machine, chains, beta);
    const at::Tensor chance = (gain + gain.index_select(0, partner)).exp().to(beta.dtype());
    const at::Tensor accepted = ops::draw(chance.unsqueeze(1), key.fork(2 * sweep + 1)).flatten();
    chains.reorder(
        at::where(accepted.index_select(0, at::minimum(own, partner)) > 0, partner, own));
  }
  return chains.states();
}

}  // namespace bndbm::engine
