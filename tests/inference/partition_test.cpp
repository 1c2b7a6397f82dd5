#include "src/engine/tempering.h"
#include "tests/support/oracle.h"

namespace bndbm::testing {
namespace {

const std::vector<std::vector<int64_t>> kDepths{{9, 4}, {9, 5, 2}, {9, 3, 3, 2}};

TEST(Partition, EnumerationOfAlternateLayersEqualsTheFullSum) {
  for (const auto& sizes :
       std::vector<std::vector<int64_t>>{{4, 3}, {2, 6}, {2, 7, 2}, {4, 2, 5}, {3, 2, 3, 2}}) {
    DBM model = random_model(sizes);
    const Enumeration all(model);
    EXPECT_NEAR(exact_log_partition(model->energy_parameters()), all.log_z, 1e-10);
    const Tensor rows = random_bits({7, sizes[0]});
    const UnnormalizedLikelihood found = unnormalized_likelihood(model->energy_parameters(), rows);
    EXPECT_TRUE(found.exact);
    EXPECT_TRUE(is_close(found.rows - all.log_z, all.log_likelihood(rows), 1e-10));
  }
}

TEST(Partition, EnumeratesInSeveralSlices) {
  // With no weights, log Z is a sum over units.
  EnergyParameters model = random_model({13, 14}, Kind::Plain)->energy_parameters();
  model.weights[0].zero_();
  EXPECT_NEAR(exact_log_partition(model),
              torch::softplus(torch::cat(model.biases)).sum().item<double>(), 1e-10);
  EXPECT_THAT(error_of([] { exact_log_partition(DBM(DBMOptions({40, 30}))->energy_parameters()); }),
              HasSubstr("--method ais"));
}

TEST(Partition, ImportanceSamplingFindsTheHiddenSum) {
  EnergyParameters model = random_model({5, 30, 30}, Kind::Plain)->energy_parameters();
  model.weights[1] *= 0.3;
  // Top units with no weights add a known term, and put the sum out of enumeration's reach.
  model.weights[1].slice(1, 6).zero_();
  EnergyParameters small = model;
  small.weights[1] = model.weights[1].slice(1, 0, 6);
  small.biases[2] = model.biases[2].slice(0, 0, 6);
  const Tensor rows = random_bits({20, 5});
  const UnnormalizedLikelihood sampled = unnormalized_likelihood(model, rows, 2000);
  EXPECT_FALSE(sampled.exact);
  const Tensor free_units = torch::softplus(model.biases[2].slice(0, 6)).sum();
  EXPECT_TRUE(is_close(sampled.rows, unnormalized_likelihood(small, rows).rows + free_units, 0.05));
}

TEST(Ais, BothDirectionsComeWithinATenthOfANatOnTrainedModels) {
  for (const auto& sizes : kDepths) {
    DBM model = trained_model(DBMOptions(sizes), TrainOptions().epochs(1500).learning_rate(0.3));
    const double truth = Enumeration(model).log_z;
    model->to(test_device());
    const auto options = AisOptions().temperatures(1000);
    EXPECT_NEAR(ais(model->energy_parameters(), options).value, truth, 0.1);
    EXPECT_NEAR(
        reverse_ais(model->energy_parameters(), bars_and_stripes(3).to(test_device()), options)
            .value,
        truth, 0.1);
  }
}

TEST(Ais, TwoStandardErrorsCoverTheTruthAsOftenAsTheyClaim) {
  DBM model = trained_model(DBMOptions({9, 5, 2}), TrainOptions().epochs(1500).learning_rate(0.3));
  const double truth = Enumeration(model).log_z;
  const int runs = 200;
  Tensor covered = torch::zeros({2});
  for (int run = 0; run < runs; ++run) {
    const LogPartition found = ais(model->energy_parameters(), AisOptions().temperatures(60));
    covered += std::abs(found.value - truth) < torch::tensor({1, 2}) * found.error;
  }
  EXPECT_TRUE(has_frequencies(covered / runs, torch::tensor({0.683, 0.954}), runs));
}

TEST(Ais, IsUnbiasedWithFewTemperaturesAndManyChains) {
  DBM model = random_model({4, 3, 2});
  for (const int64_t temperatures : {1, 2, 5}) {
    const LogPartition found =
        ais(model->energy_parameters(), AisOptions().chains(100000).temperatures(temperatures));
    EXPECT_NEAR(found.value, Enumeration(model).log_z, 5 * found.error);
    EXPECT_LT(found.error, 0.02);
    EXPECT_LT(found.effective_samples, 100000);
  }
}

TEST(Tempering, CrossesABarrierThatStopsGibbsSampling) {
  // Two deep modes, all off and all on, of which the second is e times as likely.
  const EnergyParameters model{{torch::full({4, 4}, 5.0)},
                               {torch::full({4}, -10.0), torch::full({4}, -9.75)},
                               {torch::full({4}, 0.5), torch::full({4}, 0.5)}};
  const int64_t chains = 1000;
  const Tensors start{torch::zeros({8 * chains, 4}), torch::zeros({8 * chains, 4})};
  EXPECT_LT(gibbs(model, start, 300)[1].mean().item<double>(), 0.01);
  const Tensor coldest =
      parallel_tempering(engine::Machine(model), start, 8, 300, 0, {1})[1].slice(0, 0, chains);
  EXPECT_TRUE(has_frequencies(coldest.mean(0), torch::ones({4}).sigmoid(), chains));
}

}  // namespace
}  // namespace bndbm::testing
