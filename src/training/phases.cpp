#include "src/training/phases.h"

#include "src/engine/gaps.h"
#include "src/engine/tempering.h"
#include "torch_ops/transfer.h"

namespace bndbm {
namespace {

// Exchanges run along the whole ladder, so each rank keeps all of it. Returns the coldest chains.
Tensors temper(const engine::Machine& machine, Loop& loop, RandomKey key) {
  const TrainOptions& options = loop.options();
  NamedTensors& kept = loop.memory.tensors;
  const auto name = [](size_t layer) { return "ladder/" + std::to_string(layer); };
  Tensors ladder;
  for (size_t layer = 0; kept.contains(name(layer)); ++layer) {
    ladder.push_back(kept[name(layer)].to(machine.means[0].options()));
  }
  if (ladder.empty()) {
    ladder = machine.initial_states(options.temperatures() * options.chains(), key.fork(0));
  }
  ladder = parallel_tempering(machine, ladder, options.temperatures(), options.gibbs_steps(),
                              (loop.memory.steps + 1) * options.gibbs_steps(), key.fork(2));
  for (size_t layer = 0; layer < ladder.size(); ++layer) {
    kept[name(layer)] = ladder[layer];
    ladder[layer] = Shard(options.group(), options.chains()).of(ladder[layer]);
  }
  return ladder;
}

// The batch with its odd layers drawn, from which a sweep can start.
Tensors started_at(const engine::Machine& machine, Tensors data, RandomKey key) {
  for (int64_t layer = 1; layer < std::ssize(data); layer += 2) {
    data[layer] = machine.units[layer]->draw_at(data[layer], key.fork(layer));
  }
  return data;
}

Tensors& persistent_chains(const engine::Machine& machine, Loop& loop, const Shard& own,
                           RandomKey key) {
  Tensors& states = loop.memory.chains;
  if (states.empty()) {
    states = machine.initial_states(own.end - own.first, own.key(key).fork(0));
  }
  // The model may have moved to another device or dtype since the last step.
  for (at::Tensor& layer : states) {
    layer = layer.to(machine.biases[0].options());
  }
  return states;
}

FantasyParticles negative_phase(const engine::Machine& machine, const Tensors& data,
                                const Shard& shard, Loop& loop, Trajectory& trajectory,
                                RandomKey key) {
  const TrainOptions& options = loop.options();
  const auto sweep_from = [&](Tensors& states, int64_t sweeps,
                              const Shard& own) -> FantasyParticles {
    engine::Sweep sweep(machine, states, {.rounding = engine::narrow_if(options.narrow())});
    states = sweep.gibbs(sweeps, own.key(key).fork(1)).states();
    // Means are less noisy than the states that are drawn from them.
    return {machine.has_energy() ? sweep.expected_states() : states, own.total};
  };
  const Shard chains(options.group(), options.chains());
  Tensors states = data;
  switch (options.negative_phase()) {
    case NegativePhase::Probabilities:
      return {engine::Sweep(machine, data).mean_field(options.gibbs_steps()).states(), shard.total};
    case NegativePhase::Contrastive:
      states = started_at(machine, data, shard.key(key).fork(0));
      return sweep_from(states, options.gibbs_steps(), shard);
    case NegativePhase::Tempering:
      states = temper(machine, loop, key);
      return sweep_from(states, 1, chains);
    case NegativePhase::Trajectory:
      states = c10::fmap(trajectory.advance(machine, key),
                         [&](const at::Tensor& all) { return chains.of(all); });
      return {engine::Sweep(machine, states).expected_states(), chains.total};
    case NegativePhase::Persistent:
      break;
  }
  return sweep_from(persistent_chains(machine, loop, chains, key), options.gibbs_steps(), chains);
}

}  // namespace

Phases both_phases(const engine::Machine& machine, const at::Tensor& input, const Shard& shard,
                   Loop& loop, Trajectory& trajectory, PhaseKeys keys) {
  const TrainOptions& options = loop.options();
  const int64_t passes = options.mean_field_steps().value();
  if (options.negative_phase() != NegativePhase::Persistent || !options.narrow() ||
      !input.is_cpu() || !machine.is_fusable() || has_gaps(machine, input)) {
    Tensors data = infer_with_draws(machine, input, passes, options.narrow(), shard.key(keys.gaps));
    FantasyParticles particles =
        negative_phase(machine, data, shard, loop, trajectory, keys.chains);
    return {std::move(data), std::move(particles)};
  }
  // These chains need nothing of the data, so they go first and lend it their rounded weights.
  const Shard own(options.group(), options.chains());
  Tensors& states = persistent_chains(machine, loop, own, keys.chains);
  engine::Sweep chains(machine, states, {.rounding = engine::Rounding::Narrow});
  const at::Tensor signal =
      chains.gibbs_beside(input, options.gibbs_steps(), own.key(keys.chains).fork(1));
  states = chains.states();
  return {infer_from_signal(machine, input, signal, passes), {chains.expected_states(), own.total}};
}

Tensors category_chains(const engine::Machine& machine, const Schema& schema, const Tensors& data,
                        const TrainOptions& options, RandomKey key) {
  std::vector<double> held_shares;
  for (const ColumnType& type : schema.types) {
    held_shares.insert(held_shares.end(), type.count_units() > 0 ? 1 : 0,
                       type.kind == ColumnKind::Number ? 1 : 0.5);
  }
  const at::Tensor shares = sent_to(at::tensor(held_shares).to(data[0].dtype()), data[0].device())
                                .expand({data[0].size(0), -1});
  const at::Tensor owners =
      sent_to(at::repeat_interleave(at::tensor(machine.units[0]->groups())), shares.device());
  const at::Tensor held = ops::draw(shares, key.fork(0)).to(at::kBool).index_select(1, owners);
  engine::Sweep chains(
      machine, started_at(machine, data, key.fork(1)),
      {.evidence = {.masks = {held}}, .rounding = engine::narrow_if(options.narrow())});
  return chains.gibbs(options.gibbs_steps(), key.fork(2)).expected_states();
}

double category_chains_weight(const DBMImpl& model, const TrainOptions& options) {
  const auto numbers = static_cast<double>(
      std::ranges::count(model.options.schema().types, ColumnKind::Number, &ColumnType::kind));
  const double categories = static_cast<double>(model.options.groups().size()) - numbers;
  const bool applies = options.negative_phase() == NegativePhase::Contrastive &&
                       model.has_energy() && categories > 0;
  return applies ? std::min(2 * numbers / categories, 4.0) : 0;
}

}  // namespace bndbm
