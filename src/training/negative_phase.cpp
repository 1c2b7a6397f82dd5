#include "src/training/negative_phase.h"

#include "src/inference/tempered.h"
#include "src/nn/fold.h"

namespace bndbm {
namespace {

// Sweeps `states` in place. Where it can, it returns probabilities, which are less noisy.
Tensors sweep(const DBMImpl& model, const EnergyParameters& folded, Tensors& states, int64_t sweeps,
              bool narrow, RandomKey key) {
  if (!model.has_energy()) {
    return states = stepwise_sweeps(folded, states, sweeps, normalizer(model), key);
  }
  Tensors odd;
  std::tie(states, odd) = ops::gibbs(states, folded.weights, folded.biases, sweeps, narrow, key);
  Tensors expected = states;
  for (size_t index = 0; index < odd.size(); ++index) {
    expected[2 * index + 1] = odd[index];
  }
  return expected;
}

// Exchanges run along the whole ladder, so each rank keeps all of it. Returns the coldest chains.
Tensors temper(const EnergyParameters& folded, Loop& loop, RandomKey key) {
  const TrainOptions& options = loop.options();
  NamedTensors& kept = loop.memory.tensors;
  const auto name = [](size_t layer) { return "ladder/" + std::to_string(layer); };
  Tensors ladder;
  for (size_t layer = 0; kept.contains(name(layer)); ++layer) {
    ladder.push_back(kept[name(layer)].to(folded.means[0].options()));
  }
  if (ladder.empty()) {
    ladder = initial_states(folded, options.temperatures() * options.chains(), key.fork(0));
  }
  ladder = parallel_tempering(folded, ladder, options.temperatures(), options.gibbs_steps(),
                              (loop.memory.steps + 1) * options.gibbs_steps(), key.fork(2));
  for (size_t layer = 0; layer < ladder.size(); ++layer) {
    kept[name(layer)] = ladder[layer];
    ladder[layer] = Shard(options.group(), options.chains()).of(ladder[layer]);
  }
  return ladder;
}

}  // namespace

Dreams negative_phase(const DBMImpl& model, const EnergyParameters& folded, const Tensors& data,
                      const Shard& shard, Loop& loop, RandomKey key) {
  const TrainOptions& options = loop.options();
  const auto sweep_from = [&](Tensors& states, int64_t sweeps, const Shard& own) -> Dreams {
    return {sweep(model, folded, states, sweeps, options.narrow(), own.key(key).fork(1)),
            own.total};
  };
  const Shard chains(options.group(), options.chains());
  Tensors states = data;
  switch (options.negative_phase()) {
    case NegativePhase::Probabilities:
      return {stepwise_sweeps(folded, data, options.gibbs_steps(), normalizer(model), std::nullopt),
              shard.total};
    case NegativePhase::Contrastive:
      for (int64_t layer = 1; layer < std::ssize(data); layer += 2) {
        states[layer] = ops::draw(data[layer], shard.key(key).fork(0).fork(layer));
      }
      return sweep_from(states, options.gibbs_steps(), shard);
    case NegativePhase::Tempering:
      states = temper(folded, loop, key);
      return sweep_from(states, 1, chains);
    case NegativePhase::Persistent:
      break;
  }
  Tensors& persistent = loop.memory.chains;
  if (persistent.empty()) {
    persistent = initial_states(folded, chains.end - chains.first, chains.key(key).fork(0));
  }
  // The model may have moved to another device or dtype since the last step.
  for (at::Tensor& layer : persistent) {
    layer = layer.to(data[0].options());
  }
  return sweep_from(persistent, options.gibbs_steps(), chains);
}

}  // namespace bndbm
