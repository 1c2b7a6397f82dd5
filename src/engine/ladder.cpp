#include "src/engine/ladder.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include "src/engine/hops.h"

namespace bndbm::engine {
namespace {

Tensors rows_of(const Tensors& states, const at::Tensor& numbers) {
  return c10::fmap(states, [&](const at::Tensor& layer) { return layer.index_select(0, numbers); });
}

double effective_count(const at::Tensor& weights) {
  return 1 / weights.square().sum().item<double>();
}

// Systematic resampling, which changes the share of any run of neighbours by one sample at most.
at::Tensor evenly_picked(const at::Tensor& weights, int64_t count, const at::Generator& generator) {
  const at::Tensor marks = (at::arange(count) + at::rand({1}, generator, at::kDouble)) / count;
  return at::searchsorted(weights.cumsum(0), marks.to(weights.device()))
      .clamp_max_(weights.size(0) - 1);
}

// Which of a few clusters each sample is in, one-hot, by k-means on its first hidden layer. Each
// centre starts at the sample that is farthest from those before it.
at::Tensor clusters_of(const Rung& rung) {
  constexpr int kRounds = 2;
  const at::Tensor points = rung.machine.conditional(rung.states, 1);
  const at::Tensor squares = points.square().sum(1, true);
  const int64_t count = std::clamp<int64_t>(points.size(0) / 60, 4, 16);
  const auto distances = [&](const at::Tensor& centres) {
    return squares - 2 * ops::product(points, centres.t()) + centres.square().sum(1);
  };
  at::Tensor centres = points.slice(0, 0, 1);
  for (at::Tensor nearest = distances(centres); centres.size(0) < count;) {
    const at::Tensor next = points.index_select(0, nearest.argmax(0));
    nearest = nearest.minimum(distances(next));
    centres = at::cat({centres, next});
  }
  at::Tensor members;
  for (int round = 0; round < kRounds; ++round) {
    members = at::one_hot(distances(centres).argmin(1), count).to(points);
    centres = ops::product(members.t(), points) / members.sum(0).clamp_min(1).unsqueeze(1);
  }
  return members;
}

// Noise in the weights swings a cluster's mass by many nats, and a cluster that has lost its last
// sample never gets one back. So samples compete mostly within their own cluster.
void resample(Rung& rung, const at::Tensor& members, at::Tensor& owners, RandomKey key) {
  constexpr double kShareByMass = 0.2;
  const int64_t count = rung.weights.size(0);
  const auto totals = [&](const at::Tensor& values) {
    return values.new_zeros({members.size(1)})
        .index_add_(0, owners, values)
        .index_select(0, owners);
  };
  const at::Tensor within =
      rung.weights / totals(rung.weights) * totals(at::ones_like(rung.weights)) / count;
  const at::Tensor chances = at::lerp(within, rung.weights, kShareByMass);
  if (2 * effective_count(chances) >= static_cast<double>(count)) {
    return;
  }
  const at::Tensor order = owners.argsort(/*stable=*/true, 0);
  const at::Tensor kept =
      order.index_select(0, evenly_picked(chances.index_select(0, order), count,
                                          at::detail::createCPUGenerator(key.seed)));
  rung.states = rows_of(rung.states, kept);
  rung.ancestors = rung.ancestors.index_select(0, kept);
  owners = owners.index_select(0, kept);
  rung.weights = (rung.weights / chances).index_select(0, kept) / count;
  rung.log_z += std::log(rung.weights.sum().item<double>());
  rung.weights /= rung.weights.sum();
}

}  // namespace

LogPartition Rung::log_partition() const {
  const double families =
      effective_count(at::zeros_like(weights).index_add_(0, ancestors, weights));
  const double variance = 1 / families - 1 / static_cast<double>(weights.size(0));
  return {log_z, std::sqrt(std::max(variance, 0.0)), families};
}

at::Tensor Rung::pick(int64_t count, RandomKey key) const {
  const at::Generator generator = at::detail::createCPUGenerator(key.seed);
  const at::Tensor order = at::randperm(weights.size(0), generator, at::kLong).to(weights.device());
  return order.index_select(0, evenly_picked(weights.index_select(0, order), count, generator));
}

Rung rung_of(const Machine& machine, Tensors states, double log_z) {
  const at::Tensor densities = machine.marginal(states, 1);
  const int64_t count = densities.size(0);
  // A machine may share its tensors with a model that goes on learning.
  return {machine.towards(machine, 0),
          std::move(states),
          densities,
          at::full_like(densities, 1 / static_cast<double>(count)),
          at::arange(count, densities.options().dtype(at::kLong)),
          log_z};
}

Rung first_rung(const Machine& machine, int64_t samples, RandomKey key) {
  const Machine base = machine.tempered(0);
  return rung_of(base, moved(base, base.initial_states(samples, key.fork(0)), 1, key.fork(1)),
                 machine.base_log_partition());
}

Rung climb(const Rung& from, const Machine& machine, int64_t most_stages, RandomKey key,
           bool thorough) {
  constexpr double kStagesForANat = 6;
  constexpr int64_t kSweepsForAStage = 2;
  constexpr int64_t kStagesBetweenClusterings = 10;
  const auto distance = (machine.marginal(from.states, 1) - from.densities).std().item<double>();
  const auto stages = thorough
                          ? most_stages
                          : static_cast<int64_t>(std::fmin(std::ceil(kStagesForANat * distance) + 1,
                                                           static_cast<double>(most_stages)));
  Rung rung = from;
  rung.stages = stages;
  at::Tensor members;
  at::Tensor owners;
  for (int64_t stage = 1; stage <= stages; ++stage) {
    if (stage % kStagesBetweenClusterings == 1) {
      members = clusters_of(rung);
      owners = members.argmax(1);
    }
    rung.machine =
        from.machine.towards(machine, static_cast<double>(stage) / static_cast<double>(stages));
    const at::Tensor logs =
        rung.weights.log() + rung.machine.marginal(rung.states, 1) - rung.densities;
    rung.log_z += logs.logsumexp(0).item<double>();
    rung.weights = logs.softmax(0).clamp_min_(1e-200);
    resample(rung, members, owners, key.fork(-stage));
    rung.states = moved(rung.machine, rung.states, kSweepsForAStage, key.fork(stage));
    rung.densities = rung.machine.marginal(rung.states, 1);
  }
  return rung;
}

// Newton's method, along the differences between the clusters' means.
at::Tensor balancing_shift(const Rung& rung, const at::Tensor& means) {
  constexpr int kSteps = 12;
  constexpr double kLongestStep = 0.5;
  constexpr double kRidge = 0.02;
  const at::Tensor members = clusters_of(rung);
  const at::Tensor deviations = rung.states[0] - means;
  const at::Tensor centres =
      ops::product(members.t(), deviations) / members.sum(0).clamp_min(1).unsqueeze(1);
  const at::Tensor basis = std::get<0>(at::linalg_qr(centres.t().to(at::kDouble)));
  const at::Tensor places =
      ops::product(deviations, basis.to(deviations).contiguous()).to(at::kDouble);
  at::Tensor shift = places.new_zeros({places.size(1)});
  for (int done = 0; done < kSteps; ++done) {
    const at::Tensor weights =
        (rung.weights.log() + (places * shift).sum(1)).softmax(0).unsqueeze(1);
    const at::Tensor mean = (places * weights).sum(0);
    const at::Tensor curvature = ops::product((places - mean).t(), (places - mean) * weights);
    curvature.diagonal().add_(kRidge);
    const at::Tensor step = std::get<0>(at::linalg_solve_ex(curvature, mean + kRidge * shift));
    shift -= step * (kLongestStep / step.norm().clamp_min(1e-12)).clamp_max(1);
  }
  return (basis * shift).sum(1).to(means);
}

double exchange(const Rung& rung, const Machine& machine, Tensors& chains, RandomKey key) {
  const at::Tensor numbers = rung.pick(chains[0].size(0), key.fork(0));
  const Tensors offers = rows_of(rung.states, numbers);
  const at::Tensor gain = machine.marginal(offers, 1) - rung.densities.index_select(0, numbers) -
                          machine.marginal(chains, 1) + rung.machine.marginal(chains, 1);
  const at::Tensor chance = gain.exp().clamp_max_(1).to(chains[0].dtype()).unsqueeze(1);
  const at::Tensor taken = ops::draw(chance, key.fork(1));
  for (size_t layer = 0; layer < chains.size(); ++layer) {
    chains[layer] = at::lerp(chains[layer], offers[layer], taken);
  }
  return chance.mean().item<double>();
}

}  // namespace bndbm::engine
