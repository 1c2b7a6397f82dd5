// The ladder and the hops, against enumeration.
#include "src/engine/ladder.h"

#include "src/engine/hops.h"
#include "src/engine/partition.h"
#include "src/nn/fold.h"
#include "tests/support/oracle.h"

namespace bndbm::testing {
namespace {

// The exact probability of each state of the odd layers of an RBM, and those states.
std::pair<Tensor, Tensor> hidden_distribution(const EnergyParameters& model) {
  const int64_t size = model.biases[1].size(0);
  const Tensor states =
      (torch::arange(1 << size).unsqueeze(1).bitwise_right_shift(torch::arange(size)) & 1)
          .to(torch::kDouble);
  const Tensor logs = states.mv(model.biases[1]) +
                      torch::softplus(states.mm(model.weights[0].t()) + model.biases[0]).sum(1);
  return {logs.softmax(0), states};
}

Tensor frequencies_of(const Tensor& hidden, const Tensor& weights = {}) {
  const Tensor numbers =
      hidden.mv(torch::pow(2, torch::arange(hidden.size(1))).to(hidden)).to(torch::kLong);
  return weights.defined() ? numbers.bincount(weights, 1 << hidden.size(1))
                           : numbers.bincount({}, 1 << hidden.size(1)) / hidden.size(0);
}

// Each hidden unit sets its own 40 visible ones, so that no Gibbs sweep changes it.
EnergyParameters sharp_machine() {
  const Tensor weight = 8 * torch::eye(3, torch::kDouble).repeat_interleave(40, 0);
  return {{weight},
          {torch::full({120}, -4.0, torch::kDouble),
           torch::tensor({1.0, 0.0, -1.5}, torch::kDouble) - 160},
          {torch::full({120}, 0.5, torch::kDouble), torch::full({3}, 0.5, torch::kDouble)}};
}

TEST(Ladder, FindsLogZAlongAnyPathAtAnyDepth) {
  const torch::NoGradGuard no_grad;
  for (const std::vector<int64_t>& sizes : {std::vector<int64_t>{6, 4}, {5, 4, 3, 2}}) {
    const RandomKey key = RandomKey::from({});
    const DBM last = random_model(sizes);
    engine::Rung rung = first_rung(fold(*last), 4000, key.fork(0));
    rung = climb(rung, fold(*random_model(sizes)), 100, key.fork(1));
    const LogPartition found = climb(rung, fold(*last), 100, key.fork(2)).log_partition();
    EXPECT_NEAR(found.value, Enumeration(last).log_z, 5 * found.error);
    EXPECT_LT(found.error, 0.1);
  }
}

TEST(Ladder, ExchangesAloneGiveChainsTheMachinesDistribution) {
  constexpr int64_t kChains = 5000;
  const EnergyParameters model = random_model({6, 3})->energy_parameters();
  const engine::Machine machine(model);
  const RandomKey key = RandomKey::from({});
  const engine::Rung rung =
      climb(first_rung(machine, 20 * kChains, key.fork(0)), machine.tempered(0.6), 3, key.fork(1));
  Tensors chains = machine.initial_states(kChains, key.fork(2));
  for (int64_t round = 0; round < 60; ++round) {
    exchange(rung, machine, chains, key.fork(3 + round));
  }
  EXPECT_TRUE(
      has_frequencies(frequencies_of(chains[1]), hidden_distribution(model).first, kChains));
}

TEST(Ladder, KeepsAClusterThroughARungThatHasNoneOfIt) {
  // As a sharp machine, but too wide for hops.
  EnergyParameters model = sharp_machine();
  model.weights[0] = torch::cat({model.weights[0], torch::zeros({120, 13}, torch::kDouble)}, 1);
  model.biases[1] = torch::cat({model.biases[1], torch::full({13}, -9.0, torch::kDouble)});
  model.means[1] = torch::full({16}, 0.5, torch::kDouble);
  const engine::Machine machine(model);
  ASSERT_FALSE(is_narrow(machine));
  const Tensor shares = torch::tensor({1.0, 0.0, -1.5}, torch::kDouble).sigmoid();
  const Tensor hidden = torch::constant_pad_nd(shares.expand({2000, -1}).bernoulli(), {0, 13});
  const Tensor visible = conditional(model, {Tensor(), hidden}, 0).bernoulli();
  engine::Machine without = machine;
  without.biases[1] = machine.biases[1] - 15 * torch::eye(16, torch::kDouble)[0];
  const RandomKey key = RandomKey::from({});
  const engine::Rung back =
      climb(climb(rung_of(machine, {visible, hidden}, 0), without, 20, key.fork(0)), machine, 20,
            key.fork(1));
  EXPECT_NEAR(back.log_z, 0, 0.1);
  EXPECT_TRUE(is_close(back.weights.matmul(back.states[1]).slice(0, 0, 3), shares, 0.07));
}

TEST(Ladder, BalancingGivesClustersTheSharesOfTheData) {
  EnergyParameters model = sharp_machine();
  const engine::Machine machine(model);
  const RandomKey key = RandomKey::from({});
  const Tensors states = moved(machine, machine.initial_states(4000, key.fork(0)), 20, key.fork(1));
  const Tensor wanted = torch::tensor({0.3, 0.5, 0.6}, torch::kDouble);
  // Weighting leaves few of the chains in effect, so a share has a standard error of about 0.02.
  const auto has_them = [&] {
    const auto [probabilities, hidden] = hidden_distribution(model);
    return is_close(probabilities.matmul(hidden), wanted, 0.09);
  };
  EXPECT_FALSE(has_them());
  const double off = 1 / (1 + std::exp(4));
  model.biases[0] += balancing_shift(rung_of(machine, states, 0),
                                     (off + (1 - 2 * off) * wanted).repeat_interleave(40));
  EXPECT_TRUE(has_them());
}

TEST(Hops, CrossBetweenModesThatGibbsSweepsNeverLeave) {
  constexpr int64_t kChains = 2000;
  const EnergyParameters model = sharp_machine();
  const Tensors all_off{torch::zeros({kChains, 120}, torch::kDouble),
                        torch::zeros({kChains, 3}, torch::kDouble)};
  EXPECT_EQ(gibbs(model, all_off, 20)[1].sum().item<double>(), 0);
  const Tensor hopped = moved(engine::Machine(model), all_off, 20, RandomKey::from({}))[1];
  EXPECT_TRUE(has_frequencies(frequencies_of(hopped), hidden_distribution(model).first, kChains));
  const LogPartition found = ais(model, AisOptions().chains(200).temperatures(200));
  EXPECT_NEAR(found.value, exact_log_partition(model), 5 * found.error);
  EXPECT_LT(found.error, 0.15);
}

}  // namespace
}  // namespace bndbm::testing
