#include "src/engine/hops.h"

#include <ATen/ATen.h>

#include "src/engine/sweep.h"

namespace bndbm::engine {
namespace {

// The layer and the number of each unit of the odd layers.
std::vector<std::pair<size_t, int64_t>> odd_units(const Machine& machine) {
  std::vector<std::pair<size_t, int64_t>> found;
  for (size_t layer = 1; layer < machine.layers(); layer += 2) {
    for (int64_t unit = 0; unit < machine.biases[layer].size(0); ++unit) {
      found.emplace_back(layer, unit);
    }
  }
  return found;
}

void hop(const Machine& machine, Tensors& states, int64_t hops, RandomKey key) {
  const auto units = odd_units(machine);
  at::Tensor density = machine.marginal(states, 1);
  for (int64_t done = 0; done < hops; ++done) {
    const auto [layer, unit] = units[(static_cast<uint64_t>(key.seed) + done) % units.size()];
    const ValueRange range = machine.units[layer]->range();
    Tensors other = states;
    other[layer] = states[layer].clone();
    other[layer].select(1, unit).neg_().add_(range.least + range.most);
    const at::Tensor proposed = machine.marginal(other, 1);
    const at::Tensor chance = (proposed - density).sigmoid().to(states[0].dtype()).unsqueeze(1);
    const at::Tensor taken = ops::draw(chance, key.fork(done)).to(at::kBool);
    states[layer] = at::where(taken, other[layer], states[layer]);
    density = at::where(taken.flatten(), proposed, density);
  }
}

}  // namespace

bool is_narrow(const Machine& machine) {
  constexpr int64_t kMostUnits = 40;
  constexpr int64_t kVisibleForEach = 8;
  int64_t count = 0;
  for (size_t layer = 1; layer < machine.layers(); layer += 2) {
    count +=
        machine.units[layer]->count_states(1) == 2 ? machine.biases[layer].size(0) : kMostUnits + 1;
  }
  return count <= kMostUnits && kVisibleForEach * count <= machine.biases[0].size(0);
}

Tensors moved(const Machine& machine, Tensors states, int64_t sweeps, RandomKey key) {
  constexpr int64_t kHopsForASweep = 4;
  constexpr int64_t kMostHops = 400;
  if (is_narrow(machine)) {
    hop(machine, states, std::min(kHopsForASweep * sweeps, kMostHops), key.fork(-1));
  }
  return Sweep(machine, std::move(states)).gibbs(sweeps, key).states();
}

}  // namespace bndbm::engine
