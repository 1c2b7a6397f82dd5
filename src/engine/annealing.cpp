// Annealed importance sampling (Neal, 2001), in both directions.
#include <ATen/ATen.h>

#include "src/engine/hops.h"
#include "src/engine/partition.h"
#include "src/engine/tempering.h"
#include "torch_ops/guards.h"
#include "torch_ops/learning.h"

namespace bndbm::engine {
namespace {

enum class Direction : uint8_t { ToModel, ToBase };

int64_t checked_chains(const Machine& machine, const AisOptions& options) {
  constexpr int64_t kWeightsInAllChains = 20'000'000;
  int64_t weights = 1;
  for (const at::Tensor& weight : machine.weights()) {
    weights += weight.numel();
  }
  // Hops make each chain dearer, and better.
  const int64_t most = is_narrow(machine) ? 200 : 1000;
  const int64_t chains =
      options.chains().value_or(std::clamp<int64_t>(kWeightsInAllChains / weights, 100, most));
  TORCH_CHECK(chains >= 2 && options.temperatures() >= 1,
              "AIS needs at least 2 chains and 1 temperature, got ", chains, " and ",
              options.temperatures());
  return chains;
}

at::Tensor annealing_weights(const Machine& machine, Tensors states, const at::Tensor& betas,
                             RandomKey key) {
  at::Tensor log_weights = at::zeros({states[0].size(0)}, betas.options().dtype(at::kDouble));
  if (is_narrow(machine)) {
    const at::Tensor on_host = betas.cpu();
    Machine warm = machine.tempered(on_host[0].item<double>());
    for (int64_t step = 1; step < betas.size(0); ++step) {
      log_weights -= warm.marginal(states, 1);
      warm = machine.tempered(on_host[step].item<double>());
      log_weights += warm.marginal(states, 1);
      states = moved(warm, states, 1, key.fork(step));
    }
    return log_weights;
  }
  if (machine.is_fusable() && !betas.is_cpu()) {
    // A GPU that drives a display ends launches that take seconds.
    constexpr int64_t kStretch = 250;
    const Tensors bases = machine.base_signals();
    for (int64_t done = 0; done + 1 < betas.size(0); done += kStretch) {
      at::Tensor gained;
      std::tie(states, gained) =
          ops::anneal(states, machine.weights(), machine.biases, bases, machine.units[0]->groups(),
                      betas.slice(0, done, done + kStretch + 1), done + 1, key);
      log_weights += gained;
    }
    return log_weights;
  }
  Sweep chains(machine, std::move(states));
  for (int64_t step = 1; step < betas.size(0); ++step) {
    log_weights +=
        log_density(machine, chains, betas[step]) - log_density(machine, chains, betas[step - 1]);
    chains.pass(key.fork(step), betas[step]);
  }
  return log_weights;
}

LogPartition anneal(const Machine& machine, Tensors states, int64_t temperatures,
                    Direction direction, RandomKey key) {
  const FullPrecision precision;
  const at::Tensor rising = at::linspace(0, 1, temperatures + 1, states[0].options());
  const at::Tensor log_weights = annealing_weights(
      machine, std::move(states), direction == Direction::ToModel ? rising : rising.flip(0), key);
  const auto count = static_cast<double>(log_weights.size(0));
  const double log_ratio = log_weights.logsumexp(0).item<double>() - std::log(count);
  const at::Tensor weights = (log_weights - log_ratio).exp();
  return {machine.base_log_partition() + (direction == Direction::ToModel ? log_ratio : -log_ratio),
          weights.std().item<double>() / std::sqrt(count),
          count / weights.square().mean().item<double>()};
}

// One draw for each layer of `means`, which are broadcast to `rows`.
Tensors drawn_at(const Machine& machine, Tensors means, int64_t rows, RandomKey key) {
  for (int64_t layer = 0; layer < std::ssize(means); ++layer) {
    means[layer] = machine.units[layer]->draw_at(means[layer].expand({rows, -1}), key.fork(layer));
  }
  return means;
}

}  // namespace

LogPartition ais(const Machine& machine, const AisOptions& options,
                 const std::optional<at::Generator>& generator) {
  const int64_t chains = checked_chains(machine, options);
  const RandomKey key = RandomKey::from(generator);
  Tensors means = machine.means;
  for (size_t layer = 0; layer < means.size(); ++layer) {
    means[layer] = machine.units.at(layer)->inside(means[layer]);
  }
  return anneal(machine, drawn_at(machine, means, chains, key.fork(0)), options.temperatures(),
                Direction::ToModel, key.fork(1));
}

LogPartition reverse_ais(const Machine& machine, const at::Tensor& visible,
                         const AisOptions& options, const std::optional<at::Generator>& generator) {
  const int64_t chains = checked_chains(machine, options);
  const RandomKey key = RandomKey::from(generator);
  const at::Tensor rows = at::randint(visible.size(0), {chains}, generator, at::kLong);
  const Tensors values = infer(machine, visible.index_select(0, rows.to(visible.device())), 10);
  const Tensors relaxed = moved(machine, drawn_at(machine, values, chains, key.fork(0)),
                                options.temperatures(), RandomKey::from(generator));
  return anneal(machine, relaxed, options.temperatures(), Direction::ToBase, key.fork(1));
}

}  // namespace bndbm::engine
