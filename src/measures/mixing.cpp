#include <bndbm/measures/mixing.h>
#include <fmt/format.h>

#include "src/engine/gaps.h"
#include "src/nn/fold.h"
#include "src/nn/layout.h"
#include "src/nn/reservoir.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

constexpr int64_t kChains = 200;
// A reservoir's chains lie in a few clusters, whose shares take more of them to measure.
constexpr int64_t kReservoirChains = 1000;
// Few units, or few clusters, make both signs noisy. One counts only past so many standard errors.
constexpr double kErrorsBeyondChance = 4;

at::Tensor centered(const at::Tensor& states) { return states - states.mean(0); }

// Its standard error is that of pairing each start with the end of a random chain.
double memory_between(const at::Tensor& starts, const at::Tensor& ends) {
  const at::Tensor pairs = starts.mm(ends.t());
  const auto own = pairs.trace().item<double>();
  const double error = pairs.norm().item<double>() / std::sqrt(starts.size(0));
  const auto most = (starts.norm() * ends.norm()).clamp_min(1e-6).item<double>();
  return own > kErrorsBeyondChance * error ? own / most : 0;
}

// By chance, the squared miss has a mean of tr(C) / n and a variance of 2 tr(C²) / n².
double shift_from(const at::Tensor& means, const at::Tensor& samples, const at::Tensor& variances) {
  const int64_t count = samples.size(0);
  const at::Tensor deviations = centered(samples);
  const at::Tensor by_chance = deviations.mm(deviations.t()) / (count * (count - 1));
  const auto excess = ((samples.mean(0) - means).square().sum() - by_chance.trace()).item<double>();
  const double error = std::sqrt(2) * by_chance.norm().item<double>();
  const auto variance = variances.sum().clamp_min(1e-6).item<double>();
  return excess > kErrorsBeyondChance * error ? std::sqrt(excess / variance) : 0;
}

}  // namespace

std::optional<std::string> Mixing::warning() const {
  constexpr double kMostMemory = 0.1;
  constexpr double kMostShift = 0.12;
  if (shift <= kMostShift && (from_reservoir || memory <= kMostMemory)) {
    return std::nullopt;
  }
  if (from_reservoir) {
    return fmt::format(
        "the samples' columns miss the training data's means by {:.2f} standard deviations; train "
        "for longer",
        shift);
  }
  return fmt::format(
      "the chains have not mixed (their correlation over half of the steps is {:.2f}, and their "
      "columns miss the training data's means by {:.2f} standard deviations), so some kinds of row "
      "may be too rare "
      "or absent; raise --steps, or train with --negative-phase trajectory",
      memory, shift);
}

Mixing mixing(const DBM& model, int64_t steps, const std::optional<at::Generator>& generator) {
  TORCH_CHECK(steps >= 1, "mixing: expected steps of 1 or more, got ", steps);
  const PlainMath plain_math;
  const engine::Machine machine = fold(*model);
  const RandomKey key = RandomKey::from(generator);
  const Reservoir* reservoir = current_reservoir(*model, machine);
  const bool anneals = reservoir == nullptr && anneals_chains(model->options);
  const int64_t first_half = std::max<int64_t>(steps / 2, 1);
  const at::Tensor& means = machine.means[0];
  engine::Sweep chains =
      anneals ? annealed_chains(machine, at::full_like(means, NAN).expand({kChains, -1}),
                                first_half, key.fork(0))
              : engine::Sweep(machine, reservoir != nullptr
                                           ? reservoir_states(*reservoir, machine, kReservoirChains,
                                                              key.fork(0))
                                           : machine.initial_states(kChains, key.fork(0)));
  const at::Tensor halfway =
      centered(chains.gibbs(anneals ? 1 : first_half, key.fork(1)).expected_states()[1]);
  const at::Tensor end = centered(chains.gibbs(first_half, key.fork(2)).expected_states()[1]);
  return {memory_between(halfway, end),
          shift_from(means, chains.states()[0], visible_variances(*model)), reservoir != nullptr};
}

}  // namespace bndbm
