#include "tests/support/oracle.h"
#include "tests/support/process.h"

namespace bndbm::testing {
namespace {

TEST(Likelihood, IsExactOnASmallModelAndAboveItsBound) {
  DBM model = random_model({4, 3, 2});
  const Tensor rows = random_bits({50, 4});
  const Likelihood found = likelihood(model, rows);
  EXPECT_EQ(found.method, Method::Exact);
  EXPECT_TRUE(found.hidden_sum_is_exact);
  EXPECT_NEAR(found.log_likelihood, Enumeration(model).log_likelihood(rows).mean().item<double>(),
              1e-10);
  EXPECT_LT(found.bound, found.log_likelihood);
  const Tensor mean = model->layers[0]->mean;
  EXPECT_NEAR(found.independent,
              torch::where(rows > 0, mean, 1 - mean).log().sum(1).mean().item<double>(), 1e-10);

  const Likelihood annealed = likelihood(
      model, rows, LikelihoodOptions().method(Method::Ais).ais(AisOptions().temperatures(500)));
  EXPECT_NEAR(annealed.log_likelihood, found.log_likelihood, 5 * annealed.log_z.error);
  EXPECT_FALSE(annealed.directions_disagree());
}

TEST(Likelihood, NoticesWhenAnnealingIsTooShort) {
  // The gap grows with the model, and here is tens of nats, far beyond what luck can close.
  DBM model = random_model({200, 200}, Kind::Plain);
  const auto options = LikelihoodOptions().ais(AisOptions().temperatures(3));
  const Likelihood found = likelihood(model, random_bits({10, 200}), options);
  EXPECT_TRUE(found.directions_disagree());
  EXPECT_LT(found.log_z.value, found.reverse_log_z.value().value);
}

TEST(Health, CountsDeadSaturatedAndDuplicateUnits) {
  DBM model(DBMOptions({2, 5}).kind(Kind::Plain));
  model->layers[1]->weight.set_data(
      torch::tensor({{0.0F, 0.0F, 4.0F, -4.0F, 0.0F}, {0.0F, 0.0F, 0.0F, 0.0F, 4.0F}}));
  model->layers[1]->bias.set_data(torch::tensor({-20.0F, 20.0F, -2.0F, 2.0F, -2.0F}));
  const LayerHealth health =
      layer_health(model, torch::tensor({{0, 0}, {0, 1}, {1, 0}, {1, 1}})).at(0);
  EXPECT_EQ(health.dead, 1);
  EXPECT_EQ(health.saturated, 1);
  EXPECT_EQ(health.duplicate, 1);
  EXPECT_NEAR(health.mean_activity, 0.5, 1e-6);
  EXPECT_NEAR(health.signal_mean, 0, 1e-6);
  EXPECT_NEAR(health.signal_variance, 3 * 4.0 / 5, 1e-6);
}

TEST(Health, ReconstructionErrorIsAMeanOverValuesAtAnyRowCount) {
  DBM model(DBMOptions({4, 2}).weight_std(0));
  EXPECT_NEAR(reconstruction_error(model, random_bits({3, 4})), 0.25, 1e-6);
  EXPECT_NEAR(reconstruction_error(model, random_bits({3000, 4})), 0.25, 1e-6);
}

TEST(Probe, AgreesWithScikitLearn) {
  if (!python_has("sklearn")) {
    GTEST_SKIP() << "Python has no scikit-learn";
  }
  for (const int64_t classes : {2, 7}) {
    // Few rows and small features, so that the penalty matters.
    const Tensor labels = torch::randint(classes, {5150});
    const Tensor features =
        0.5 + 0.04 * torch::randn({classes, 30}).index({labels}) + 0.15 * torch::randn({5150, 30});
    const Tensors rows = features.tensor_split(at::IntArrayRef{150});
    const Tensors classes_of = labels.tensor_split(at::IntArrayRef{150});
    const Folder folder;
    write_data(torch::column_stack({rows[0], classes_of[0]}), folder.path("train.npy"));
    write_data(torch::column_stack({rows[1], classes_of[1]}), folder.path("test.npy"));
    EXPECT_NEAR(probe(rows[0], classes_of[0], rows[1], classes_of[1]),
                std::stod(run_in(folder, python("measures/scikit_learn_probe.py")).out), 0.3);
  }
}

TEST(Probe, TheControlIsRandomAndNormalized) {
  const Tensor rows = random_bits({1000, 50});
  DBM control = untrained_control(DBM(DBMOptions({50, 200, 20})), rows);
  EXPECT_NEAR(control->layers[1]->weight.std().item<double>(), 0.1, 5 * 0.1 / std::sqrt(2e4));
  const LayerHealth top = layer_health(control, rows).at(1);
  EXPECT_NEAR(top.signal_mean, 0, 0.01);
  EXPECT_NEAR(top.signal_variance, 1, 0.01);
}

}  // namespace
}  // namespace bndbm::testing
