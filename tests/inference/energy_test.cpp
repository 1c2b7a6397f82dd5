// Appendices A to D against enumeration.
#include "tests/support/oracle.h"

namespace bndbm::testing {
namespace {

class Supplement : public ::testing::TestWithParam<int> {
 protected:
  static DBM make() {
    const std::vector<std::vector<int64_t>> depths{{4, 3}, {4, 3, 2}, {3, 2, 3, 2}};
    const std::array kinds{Kind::BatchNormalized, Kind::BatchNormalized, Kind::Centered,
                           Kind::Plain};
    const int variant = GetParam() / 3;
    return random_model(depths[GetParam() % 3], kinds.at(variant),
                        variant == 0 ? Recipe::Exact : Recipe::Stable);
  }

  DBM model = make();
  EnergyParameters folded = model->energy_parameters();
  Enumeration all{model};
  Tensor visible = all.states[0].slice(0, 0, 1 << all.states[0].size(1));
};
INSTANTIATE_TEST_SUITE_P(DepthsAndKinds, Supplement, ::testing::Range(0, 12));

TEST_P(Supplement, FoldKeepsTheEnergyAndTheJoint) {
  const Tensor expected = oracle_energy(model, all.states);
  // Centering adds a constant to the energy; nothing else may.
  EXPECT_TRUE(is_close(energy(folded, all.states),
                       model->is_centered() ? expected - expected[0] : expected, 1e-12));
  EXPECT_TRUE(is_close(log_joint(folded, all.states, all.log_z), all.probability.log(), 1e-12));
}

TEST_P(Supplement, MarginalsAndConditionalsEqualEnumeration) {
  for (size_t layer = 0; layer < all.states.size(); ++layer) {
    const Tensor marginal = all.sum_over(layer, all.probability);
    EXPECT_TRUE(is_close(unnormalized_marginal(folded, all.states, layer) - all.log_z,
                         marginal.log(), 1e-12));
    const Tensor on = all.sum_over(layer, all.states[layer] * all.probability.unsqueeze(1));
    EXPECT_TRUE(
        is_close(conditional(folded, all.states, layer), on / marginal.unsqueeze(1), 1e-12));
  }
}

TEST_P(Supplement, BoundIsTheExpectedLogJointPlusTheEntropy) {
  Tensors values = c10::fmap(
      all.states, [](const Tensor& states) { return torch::rand_like(states.slice(0, 0, 1)); });
  values[0] = visible.slice(0, 5, 6);
  const Tensor on = torch::cat(values, 1);
  const Tensor q = torch::where(torch::cat(all.states, 1) > 0, on, 1 - on).prod(1);
  EXPECT_NEAR(unnormalized_bound(folded, values).item<double>() - all.log_z,
              (q * all.probability.log() - q.xlogy(q)).sum().item<double>(), 1e-12);
}

TEST_P(Supplement, EachUpdateRaisesTheBoundTowardsTheLikelihood) {
  Tensors values = c10::fmap(
      folded.means, [&](const Tensor& mean) { return mean.expand({visible.size(0), -1}); });
  values[0] = visible;
  Tensor bound = unnormalized_bound(folded, values);
  for (int step = 0; step < 8; ++step) {
    for (size_t layer = 1; layer < values.size(); ++layer) {
      values[layer] = conditional(folded, values, layer);
      const Tensor next = unnormalized_bound(folded, values);
      EXPECT_GE((next - bound).min().item<double>(), -1e-12);
      bound = next;
    }
  }
  EXPECT_TRUE(
      is_close(torch::cat(mean_field(folded, visible, 8), 1), torch::cat(values, 1), 1e-12));
  const Tensor gap = all.log_likelihood(visible) - (bound - all.log_z);
  EXPECT_GE(gap.min().item<double>(), -1e-12);
  if (values.size() == 2) {
    EXPECT_LE(gap.max().item<double>(), 1e-12) << "an RBM's bound is tight";
  }
}

TEST_P(Supplement, GibbsFrequenciesMatchTheDistribution) {
  const int64_t count = 20000;
  const Tensors wide = gibbs(folded, initial_states(folded, count, {1}), 30);
  EXPECT_TRUE(has_frequencies(all.frequencies(wide), all.probability, count));

  model->to(test_device(), torch::kFloat);
  const EnergyParameters single = model->energy_parameters();
  for (const bool narrow : {false, true}) {
    const Tensors states =
        in_shards(initial_states(single, count, {2}), {3}, [&](const Tensors& some, RandomKey key) {
          return std::get<0>(ops::gibbs(some, single.weights, single.biases, 40, narrow, key));
        });
    EXPECT_TRUE(has_frequencies(all.frequencies(states), all.probability, count)) << narrow;
  }
  const Tensor seen = all.frequencies({model->sample(count, 40)}).slice(0, 0, visible.size(0));
  EXPECT_TRUE(has_frequencies(seen, all.log_likelihood(visible).exp(), count));
}

TEST(Energy, NarrowChainsMatchTheDistributionOnTheCoarsestGrid) {
  DBM model = random_model({4, 3, 2});
  const Enumeration all(model);
  // One more visible unit, which is always off, has weights so large that they set the grid.
  EnergyParameters folded = model->energy_parameters().to(torch::kFloat);
  folded.weights[0] = torch::cat({folded.weights[0], torch::full({1, 3}, 84.0)});
  folded.biases[0] = torch::cat({folded.biases[0], torch::tensor({-1000.0F})});
  folded.means[0] = torch::zeros({5});
  const int64_t count = 50000;
  for_each_instruction_set([&] {
    Tensors states = std::get<0>(ops::gibbs(initial_states(folded, count, {1}), folded.weights,
                                            folded.biases, 30, true, {2}));
    states[0] = states[0].slice(1, 0, 4);
    EXPECT_TRUE(has_frequencies(all.frequencies(states), all.probability, count));
  });
}

TEST(Energy, StaysFiniteAtSignalsOfAHundred) {
  const EnergyParameters model{
      {torch::tensor({{100.0F, -100.0F}}), torch::tensor({{100.0F}, {-100.0F}})},
      {torch::zeros({1}), torch::zeros({2}), torch::zeros({1})},
      {torch::ones({1}), torch::ones({2}), torch::zeros({1})}};
  const Tensors values = mean_field(model, torch::ones({1, 1}), 5);
  EXPECT_NEAR(energy(model, values).item<double>(), -200, 1e-3);
  EXPECT_NEAR(unnormalized_bound(model, values).item<double>(), 200, 1e-3);
  EXPECT_NEAR(unnormalized_marginal(model, values, 1).item<double>(), 200, 1e-3);
  EXPECT_NEAR(exact_log_partition(model), 200, 1e-3);
}

}  // namespace
}  // namespace bndbm::testing
