// Annealed importance sampling (Neal, 2001), in both directions.
#include <ATen/ATen.h>
#include <bndbm/inference/partition.h>

#include "src/inference/tempered.h"

namespace bndbm {
namespace {

enum class Direction : uint8_t { ToModel, ToBase };

int64_t checked_chains(const EnergyParameters& model, const AisOptions& options) {
  constexpr int64_t kWeightsInAllChains = 20'000'000;
  int64_t weights = 1;
  for (const at::Tensor& weight : model.weights) {
    weights += weight.numel();
  }
  const int64_t chains =
      options.chains().value_or(std::clamp<int64_t>(kWeightsInAllChains / weights, 100, 1000));
  TORCH_CHECK(chains >= 2 && options.temperatures() >= 1,
              "AIS needs at least 2 chains and 1 temperature, got ", chains, " and ",
              options.temperatures());
  return chains;
}

LogPartition anneal(const EnergyParameters& model, Tensors states, int64_t temperatures,
                    Direction direction, RandomKey key) {
  const at::Tensor rising = at::linspace(0, 1, temperatures + 1, states[0].options());
  const at::Tensor betas = direction == Direction::ToModel ? rising : rising.flip(0);
  at::Tensor log_weights = at::zeros({states[0].size(0)}, betas.options().dtype(at::kDouble));
  TemperedChains chains(model, std::move(states));
  for (int64_t step = 1; step <= temperatures; ++step) {
    log_weights += chains.log_density(betas[step]) - chains.log_density(betas[step - 1]);
    chains.sweep(betas[step], key.fork(step));
  }

  const auto count = static_cast<double>(log_weights.size(0));
  const double log_ratio = log_weights.logsumexp(0).item<double>() - std::log(count);
  const at::Tensor weights = (log_weights - log_ratio).exp();
  const auto log_base =
      at::softplus(at::cat(independent_base(model).biases).to(at::kDouble)).sum().item<double>();
  return {log_base + (direction == Direction::ToModel ? log_ratio : -log_ratio),
          weights.std().item<double>() / std::sqrt(count),
          count / weights.square().mean().item<double>()};
}

}  // namespace

LogPartition ais(const EnergyParameters& model, const AisOptions& options,
                 const std::optional<at::Generator>& generator) {
  const int64_t chains = checked_chains(model, options);
  const RandomKey key = RandomKey::from(generator);
  return anneal(model, initial_states(independent_base(model), chains, key.fork(0)),
                options.temperatures(), Direction::ToModel, key.fork(1));
}

LogPartition reverse_ais(const EnergyParameters& model, const at::Tensor& visible,
                         const AisOptions& options, const std::optional<at::Generator>& generator) {
  const int64_t chains = checked_chains(model, options);
  const RandomKey key = RandomKey::from(generator);
  const at::Tensor rows = at::randint(visible.size(0), {chains}, generator, at::kLong);
  Tensors states = mean_field(model, visible.index_select(0, rows.to(visible.device())), 10);
  for (size_t layer = 0; layer < states.size(); ++layer) {
    states[layer] = ops::draw(states[layer], key.fork(0).fork(static_cast<int64_t>(layer)));
  }
  return anneal(model, gibbs(model, states, options.temperatures(), generator),
                options.temperatures(), Direction::ToBase, key.fork(1));
}

}  // namespace bndbm
