// Tempering along the training run, and the reservoir that it leaves.
#include <torch/script.h>

#include "tests/support/support.h"

namespace bndbm::testing {
namespace {

class TrajectoryRun : public ::testing::Test {
 protected:
  [[nodiscard]] DBM trained(const DBMOptions& options) const {
    DBM model(options);
    Trainer(model,
            TrainOptions().epochs(60).gibbs_steps(2).negative_phase(NegativePhase::Trajectory))
        .fit(rows);
    return model;
  }

  // 2,000 samples, and as many in the reservoir, have a standard error of 0.016 at most.
  static bool keeps_shares(const Tensor& samples) {
    return is_close(cluster_shares(samples), torch::tensor(kClusterShares), 0.08);
  }

  Tensor rows = clustered_rows(1000, 90);
};

TEST_F(TrajectoryRun, KeepsEachClustersShareAndKnowsLogZAtAnyDepth) {
  for (const std::vector<int64_t>& sizes : {std::vector<int64_t>{90, 14}, {90, 14, 4}}) {
    const DBM model = trained(DBMOptions(sizes));
    EXPECT_TRUE(keeps_shares(model->sample(2000, 50)));
    EXPECT_FALSE(mixing(model, 50).warning());
    const Likelihood found = likelihood(model, rows.slice(0, 0, 10));
    EXPECT_EQ(found.method, Method::Exact);
    EXPECT_NEAR(found.trajectory_log_z.value().value, found.log_z.value, 0.5);
  }
}

TEST_F(TrajectoryRun, ItsReservoirIsSavedAndEndsWithAChangeOfTheModel) {
  const DBM model = trained(DBMOptions({90, 24}));
  const auto options =
      LikelihoodOptions().method(Method::Trajectory).ais(AisOptions().chains(10).temperatures(10));
  const double log_z = likelihood(model, rows, options).log_z.value;
  const Folder folder;
  for (const std::string name : {"model.pt", "model.safetensors"}) {
    save(model, folder.path(name));
    const DBM saved = load(folder.path(name));
    EXPECT_TRUE(keeps_shares(saved->sample(2000, 20))) << name;
    EXPECT_EQ(likelihood(saved, rows, options).log_z.value, log_z);
    EXPECT_EQ(sample_steps(saved, {}), 100);
    EXPECT_EQ(sample_steps(saved, SampleOptions().steps(7)), 7);
    EXPECT_EQ(sample_steps(saved, SampleOptions().given({{"1", "0"}})), 2000);
  }
  EXPECT_TRUE(keeps_shares(
      torch::jit::load(folder.path("model.pt")).run_method("sample", 2000, 20).toTensor()));

  model->layers[1]->bias.detach().add_(0.1);
  EXPECT_THAT(error_of([&] { likelihood(model, rows, options); }), HasSubstr("no ladder's log Z"));
  EXPECT_EQ(sample_steps(model, {}), 2000);
  save(model, folder.path("model.pt"));
  EXPECT_FALSE(load(folder.path("model.pt"))->reservoir);
}

TEST(Mixing, WarnsOfChainsThatStayInTheirClusterAndOfNoOthers) {
  const DBM model(DBMOptions({40, 2}).kind(Kind::Plain).weight_std(0.1));
  // With two hidden units, chance alone gives a correlation above 0.1 in about 10 of these runs.
  int warnings = 0;
  for (int run = 0; run < 400; ++run) {
    warnings += mixing(model, 10).warning() ? 1 : 0;
  }
  EXPECT_LE(warnings, 1);
  const torch::NoGradGuard no_grad;
  model->layers[1]->weight.fill_(2);
  model->layers[1]->bias.fill_(-40);
  model->layers[0]->bias.fill_(-2);
  model->layers[1]->mean.fill_(0.5);
  EXPECT_GT(mixing(model, 100).memory, 0.9);
  // Now all chains fall into one cluster, which shows only in the columns' means.
  model->layers[1]->mean.fill_(0);
  EXPECT_THAT(mixing(model, 100).warning().value_or(""), HasSubstr("have not mixed"));
}

}  // namespace
}  // namespace bndbm::testing
