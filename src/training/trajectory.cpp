#include "src/training/trajectory.h"

#include <fmt/format.h>

#include "src/engine/gaps.h"
#include "src/engine/hops.h"
#include "src/nn/fold.h"
#include "src/nn/reservoir.h"
#include "src/training/divergence.h"

namespace bndbm {
namespace {

// The samples of a ladder that only measures.
constexpr int64_t kGaugeSamples = 100;
constexpr double kLeastSwaps = 0.3;
// A far rung only makes swaps rare, so the next may wait until the last has earned its cost.
constexpr double kStepsForAStage = 6;
// Each rung that is due early multiplies the rate by this, and each other one undoes that.
constexpr double kSlowing = 0.8;
constexpr double kMostSlowings = 4;

int64_t reservoir_samples(const engine::Machine& machine) {
  return std::clamp<int64_t>(200'000'000 / machine.connections[0]->weight.numel(), 1000, 2000);
}

std::string rung_name(const char* part, size_t layer = 0) {
  return fmt::format("rung/{} {}", part, layer);
}

}  // namespace

bool Trajectory::feeds_chains() const {
  return loop_.options().negative_phase() == NegativePhase::Trajectory;
}

double Trajectory::number(const char* name) const {
  const auto found = loop_.memory.tensors.find(std::string("rung/") + name);
  return found == loop_.memory.tensors.end() ? 0 : found->second.item<double>();
}

void Trajectory::set(const char* name, double value) {
  loop_.memory.tensors[std::string("rung/") + name] = at::scalar_tensor(value, at::kDouble);
}

void Trajectory::keep(engine::Rung rung) {
  NamedTensors& kept = loop_.memory.tensors;
  for (size_t layer = 0; layer < rung.states.size(); ++layer) {
    kept[rung_name("states", layer)] = rung.states[layer];
    kept[rung_name("bias", layer)] = rung.machine.biases[layer];
    if (layer > 0) {
      kept[rung_name("weight", layer)] = rung.machine.connections[layer - 1]->weight;
    }
  }
  kept[rung_name("densities")] = rung.densities;
  kept[rung_name("weights")] = rung.weights;
  kept[rung_name("ancestors")] = rung.ancestors;
  set("log_z", rung.log_z);
  set("step", static_cast<double>(loop_.memory.steps));
  set("swaps", 1);
  set("stages", static_cast<double>(rung.stages));
  rung_ = std::move(rung);
}

const engine::Rung& Trajectory::last_rung(const engine::Machine& machine, RandomKey key) {
  constexpr int64_t kMostFirstStages = 1000;
  const NamedTensors& kept = loop_.memory.tensors;
  const auto weights = kept.find(rung_name("weights"));
  if (weights == kept.end()) {
    const int64_t count = feeds_chains() ? reservoir_samples(machine) : kGaugeSamples;
    const Reservoir* saved = current_reservoir(model_, machine);
    keep(saved != nullptr
             ? rung_of(machine, reservoir_states(*saved, machine, count, key), saved->log_z.value)
             : climb(first_rung(machine, count, key.fork(0)), machine, kMostFirstStages,
                     key.fork(1)));
  } else if (!weights->second.is_same(rung_.weights) ||
             weights->second.device() != machine.biases[0].device() ||
             rung_.states[0].dtype() != machine.biases[0].dtype()) {
    // The memory has come from a checkpoint or gone back, or the model has moved.
    const at::Tensor& like = machine.biases[0];
    const auto own = [&](const char* part) { return kept.at(rung_name(part)).to(like.device()); };
    rung_ = {machine, {}, own("densities"), own("weights"), own("ancestors"), number("log_z")};
    for (size_t layer = 0; layer < machine.layers(); ++layer) {
      rung_.states.push_back(kept.at(rung_name("states", layer)).to(like));
      rung_.machine.biases[layer] = kept.at(rung_name("bias", layer)).to(like);
      if (layer > 0) {
        rung_.machine.connections[layer - 1] =
            machine.connections[layer - 1]->with(kept.at(rung_name("weight", layer)).to(like));
      }
    }
  }
  return rung_;
}

const engine::Rung& Trajectory::reach(const engine::Machine& machine, RandomKey key) {
  const engine::Rung& last = last_rung(machine, key.fork(0));
  // A ladder that only measures must cost a small part of the training.
  const double age = static_cast<double>(loop_.memory.steps) - number("step");
  const double most_stages = feeds_chains() ? 50 + age : 10 + age / 8;
  keep(climb(last, machine, static_cast<int64_t>(most_stages), key.fork(1)));
  return rung_;
}

void Trajectory::climb_if_due(const engine::Machine& machine, RandomKey key) {
  const double age = static_cast<double>(loop_.memory.steps) - number("step");
  const double wait = kStepsForAStage * number("stages");
  if (number("swaps") >= kLeastSwaps) {
    set("lasted", age >= wait / 2 ? 1 : 0);
  } else if (age >= wait) {
    const double slowed = std::clamp(number("slowed") + (number("lasted") > 0 ? -1 : 1), 0.0,
                                     steers_ ? kMostSlowings : 0);
    loop_.set_pace(loop_.pace() * std::pow(kSlowing, slowed - number("slowed")));
    set("slowed", slowed);
    set("lasted", 0);
    reach(machine, key);
  }
}

Tensors Trajectory::advance(const engine::Machine& machine, RandomKey key) {
  const TrainOptions& options = loop_.options();
  NamedTensors& kept = loop_.memory.tensors;
  const engine::Rung& rung = last_rung(machine, key.fork(0));
  Tensors chains;
  for (size_t layer = 0; layer < machine.layers(); ++layer) {
    const auto found = kept.find(rung_name("chains", layer));
    chains.push_back(found != kept.end() ? found->second.to(machine.biases[0])
                                         : rung.states[layer].index_select(
                                               0, rung.pick(options.chains(), key.fork(1))));
  }
  const double swaps = exchange(rung, machine, chains, key.fork(2));
  set("swaps", std::lerp(number("swaps"), std::isfinite(swaps) ? swaps : 1, 0.5));
  climb_if_due(machine, key.fork(3));
  chains = engine::Sweep(machine, chains, {.rounding = engine::narrow_if(options.narrow())})
               .gibbs(options.gibbs_steps(), key.fork(4))
               .states();
  for (size_t layer = 0; layer < chains.size(); ++layer) {
    kept[rung_name("chains", layer)] = chains[layer];
  }
  return chains;
}

void Trajectory::balance(const at::Tensor& means, RandomKey key) {
  constexpr int64_t kRounds = 2;
  const at::Tensor& bias = model_.layers[0]->bias;
  for (int64_t round = 0; round < kRounds && bias.requires_grad(); ++round) {
    bias.add_(balancing_shift(reach(fold(model_), key.fork(round)), means));
  }
}

void Trajectory::forget() {
  std::erase_if(loop_.memory.tensors,
                [](const auto& item) { return item.first.starts_with("rung/"); });
}

// Either estimate errs low when it misses a mode, so a model is judged by the higher.
LogPartition Trajectory::checked_log_partition(const engine::Machine& machine, RandomKey key) {
  const LogPartition own = reach(machine, key.fork(0)).log_partition();
  const int64_t stages = std::min<int64_t>(100 + loop_.memory.steps / 10, 1000);
  const int64_t samples = kGaugeSamples * (feeds_chains() && is_narrow(machine) ? 8 : 1);
  const LogPartition other = climb(first_rung(machine, samples, key.fork(1)), machine, stages,
                                   key.fork(2), /*thorough=*/true)
                                 .log_partition();
  // One lucky sample can lift the annealing by two nats. To be saved, it must lead by more than its
  // greater error explains.
  const double doubt = 3 * std::max(other.error - own.error, 0.0);
  checked_ = other.value - doubt > own.value ? other : own;
  checked_weights_ = rung_.weights;
  return other.value > own.value ? other : own;
}

std::shared_ptr<const Reservoir> Trajectory::reservoir(const engine::Machine& machine,
                                                       RandomKey key) {
  if (!checked_weights_.defined() || !checked_weights_.is_same(rung_.weights) ||
      number("step") != static_cast<double>(loop_.memory.steps)) {
    checked_log_partition(machine, key.fork(0));
  }
  return reservoir_from(rung_, checked_, key.fork(1));
}

void Trajectory::check(double least, const at::Tensor& rows, RandomKey key) const {
  const engine::Machine& machine = rung_.machine;
  Tensors states = infer_with_draws(machine, rows, 10, false, key.fork(0));
  for (int64_t layer = 1; layer < std::ssize(states); ++layer) {
    states[layer] = machine.units[layer]->draw_at(states[layer], key.fork(layer));
  }
  const at::Tensor theirs = machine.marginal(moved(machine, states, 100, key.fork(-1)), 1);
  const auto own = rung_.densities.dot(rung_.weights).item<double>();
  const double gap = theirs.mean().item<double>() - own;
  require_health(rung_.log_z > least - 1 && gap < 1 + rung_.densities.std().item<double>(),
                 "the ladder has lost a cluster", *loop_.options().learning_rate() * loop_.pace());
}

}  // namespace bndbm
