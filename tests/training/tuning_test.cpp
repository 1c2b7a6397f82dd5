// Training that watches itself.
#include "src/training/directions.h"
#include "tests/support/support.h"

namespace bndbm::testing {
namespace {

using ::testing::Contains;
using ::testing::IsEmpty;

Verdict verdict_of(const DBM& model, const Tensor& rows, TrainOptions options) {
  Verdict found;
  Trainer(model, options.gibbs_steps(2).on_verdict([&](const Verdict& verdict) {
    found = verdict;
  })).fit(rows);
  return found;
}

double exact_score(const DBM& model, const Tensor& rows) {
  return likelihood(model, rows).log_likelihood;
}

TEST(Tuning, ItsVerdictHasTheLikelihoodOfTheHeldOutRowsBesideTheControl) {
  const Tensor rows = bars_and_stripes(4, 20);
  const Tensor valid = bars_and_stripes(4);
  for (const std::vector<int64_t>& sizes : {std::vector<int64_t>{16, 14}, {16, 14, 3}}) {
    const DBM model((DBMOptions(sizes)));
    const Verdict verdict = verdict_of(model, rows, TrainOptions().epochs(100).valid(valid));
    // The ladder's 100 samples give log Z to about 0.1.
    EXPECT_NEAR(verdict.log_likelihood.value(), exact_score(model, valid), 0.5);
    EXPECT_NEAR(verdict.independent, -16 * std::log(2), 1e-4);
    EXPECT_GT(verdict.log_likelihood.value(), verdict.independent + 2);
    EXPECT_EQ(std::pair(verdict.training_rows, verdict.held_out_rows),
              std::pair(rows.size(0), valid.size(0)));
    EXPECT_THAT(verdict.advice, IsEmpty());
  }
}

TEST(Tuning, LearnsFromExactlyTheRowsThatItDoesNotHoldOut) {
  // Each row has its own column, whose bias rises only if that row is used.
  const auto rows_used = [](TrainOptions options) {
    const DBM model(DBMOptions({300, 2}).kind(Kind::Plain).weight_std(0));
    model->initialized.fill_(1);
    model->layers[0]->bias.data().fill_(-20);
    Tensor biases;
    options.on_progress([&](const Progress& progress) {
      biases = progress.step == progress.steps - 1 ? model->layers[0]->bias.clone() : biases;
    });
    const Verdict verdict = verdict_of(model, torch::eye(300), options.epochs(3).learning_rate(1));
    EXPECT_EQ(verdict.training_rows + verdict.held_out_rows, 300);
    EXPECT_EQ(biases.gt(-20).sum().item<int64_t>(), verdict.training_rows);
    return verdict.training_rows;
  };
  EXPECT_EQ(rows_used({}), 270);
  EXPECT_EQ(rows_used(TrainOptions().validation(0.5)), 150);
  EXPECT_EQ(rows_used(TrainOptions().validation(0)), 300);
  EXPECT_EQ(rows_used(TrainOptions().tuning(false)), 300);
}

TEST(Tuning, KeepsTheStateFromBeforeItOverfitsAndSaysThatNoiseHasNoModel) {
  const Tensor rows = random_bits({40, 40});
  const Tensor others = random_bits({500, 40});
  const auto options = TrainOptions().weight_decay(0).valid(others);
  const DBM tuned(DBMOptions({40, 10}));
  const DBM untuned(DBMOptions({40, 10}));
  const Verdict verdict = verdict_of(tuned, rows, options);
  verdict_of(untuned, rows, TrainOptions(options).tuning(false).epochs(1000).learning_rate(0.5));
  EXPECT_LT(verdict.best_epoch, 100);
  EXPECT_LT(verdict.epochs, 1500);
  EXPECT_GT(exact_score(tuned, others), exact_score(untuned, others) + 5);
  EXPECT_EQ(verdict.weight_decay, 0);
  EXPECT_THAT(verdict_of(untuned, rows, TrainOptions(options).epochs(1)).advice,
              Contains(HasSubstr("no better than independent")));
}

// Spoils the model at step 500, unless the run has been there before.
TrainOptions spoiling(const DBM& model, std::vector<Progress>& seen) {
  return TrainOptions().epochs(200).on_progress([&seen, model](const Progress& progress) {
    seen.push_back(progress);
    if (seen.size() == 500) {
      model->layers[1]->weight.detach().fill_(NAN);
    }
  });
}

TEST(Tuning, GoesBackWithALowerRateWhenItDiverges) {
  const Tensor rows = bars_and_stripes(3, 30);
  const DBM model(DBMOptions({9, 8, 2}));
  std::vector<Progress> seen;
  const Verdict verdict = verdict_of(model, rows, spoiling(model, seen));
  const auto setback =
      std::ranges::find_if(seen, [](const Progress& one) { return !one.note.empty(); });
  ASSERT_NE(setback, seen.end());
  EXPECT_THAT(setback->note, HasSubstr("goes back to step"));
  const Progress& again = *std::next(setback);
  EXPECT_LE(again.step, 501);
  EXPECT_NEAR(again.learning_rate, 0.3 * seen.at(again.step - 1).learning_rate, 1e-12);
  EXPECT_EQ(std::pair(verdict.setbacks, verdict.epochs), std::pair(int64_t{1}, int64_t{200}));
  EXPECT_GT(exact_score(model, rows), -5.5);
}

TEST(Tuning, ResumesExactlyAcrossASetback) {
  const Tensor rows = bars_and_stripes(3, 30);
  DBM start(nullptr);
  const Folder folder;
  // From most starts so high a rate diverges by itself, at first before any state has been kept.
  const auto options = TrainOptions().epochs(6).gibbs_steps(1).first_rate_factor(300);
  const auto fit_copy = [&](const TrainOptions& own) {
    const DBM model = std::dynamic_pointer_cast<DBMImpl>(start->clone());
    return std::pair(model, Trainer(model, own, generator_for({test_seed()})).fit(rows));
  };
  int64_t setbacks = 0;
  const auto counting =
      TrainOptions(options).on_verdict([&](const Verdict& found) { setbacks = found.setbacks; });
  DBM unbroken(nullptr);
  for (int starts = 0; setbacks == 0 && starts < 20; ++starts) {
    start = DBM(DBMOptions({9, 8, 2}));
    unbroken = fit_copy(counting).first;
  }
  ASSERT_GE(setbacks, 1);
  const auto stepwise =
      TrainOptions(options).checkpoint(CheckpointOptions(folder.path("run")).resume(true));
  std::pair<DBM, bool> resumed(nullptr, false);
  for (int runs = 0; !resumed.second && runs < 100; ++runs) {
    resumed = fit_copy(
        TrainOptions(stepwise).should_stop([steps = 0]() mutable { return ++steps == 8; }));
  }
  EXPECT_TRUE(resumed.second && same_tensors(*resumed.first, *unbroken));
}

TEST(Tuning, KeepsAGivenRateAndEndsWithItsLastGoodState) {
  const Tensor rows = bars_and_stripes(3, 30);
  const DBM model(DBMOptions({9, 8}));
  std::vector<Progress> seen;
  const Verdict verdict = verdict_of(model, rows, spoiling(model, seen).learning_rate(0.7));
  EXPECT_EQ(verdict.learning_rate, 0.7);
  EXPECT_THAT(verdict.advice, Contains(HasSubstr("training diverged in epoch")));
  EXPECT_GT(exact_score(model, rows), -5.5);
}

TEST(Tuning, TheL1PenaltyIsThatOfLibTorchsSgd) {
  const DBM ours = random_model({4, 3}, Kind::Plain);
  const DBM theirs = std::dynamic_pointer_cast<DBMImpl>(ours->clone());
  Trainer direct(ours, TrainOptions().learning_rate(0.1).l1(0.3),
                 at::detail::createCPUGenerator(1));
  Trainer source(theirs, {}, at::detail::createCPUGenerator(1));
  torch::optim::SGD optimizer(theirs->parameters(), 0.1);
  for (const Tensor& batch : random_bits({50, 4}).split(10)) {
    direct.step(batch);
    optimizer.zero_grad();
    source.backward(batch);
    (0.3 * theirs->layers[1]->weight.abs().sum()).backward();
    optimizer.step();
  }
  EXPECT_TRUE(is_close(ours->layers[1]->weight, theirs->layers[1]->weight, 1e-12));
}

TEST(Tuning, AStrongL1PenaltyUnderAdamLeavesUnitsAliveToFindSparseRules) {
  // At most one column of each three is on. The truth scores -8.32, and independent columns -10.12.
  const Tensor rows = torch::one_hot(torch::randint(4, {1000, 6}), 4).slice(2, 1).flatten(1);
  const DBM model(DBMOptions({18, 18}));
  Trainer(model, TrainOptions().adam(true).l1(0.015).learning_rate(0.08).epochs(150).gibbs_steps(2))
      .fit(rows);
  EXPECT_GT(likelihood(model, rows).log_likelihood, -9.4);
  EXPECT_LT(model->layers[1]->weight.abs().median().item<double>(), 0.05);
}

TEST(Tuning, DampsByTheInverseOfOnePlusTheCovariance) {
  const DBM model = random_model({6, 3}, Kind::Centered, Recipe::Stable);
  const Tensor rows = clustered_rows(100, 6).to(torch::kDouble);
  Loop loop(*model.ptr(), with_defaults({}, 1), {});
  loop.memory.done = 1;
  Directions directions(*model, rows, loop);
  const torch::NoGradGuard no_grad;
  directions.follow();
  const Tensor identity = torch::eye(6, torch::kDouble);
  const Tensor expected = (identity + rows.t().cov(0)).inverse();
  EXPECT_TRUE(is_close(directions.damped_columns(identity, 0), expected, 1e-3));
  EXPECT_TRUE(is_close(directions.damped_rows(identity, 0), expected, 1e-3));
}

TEST(Tuning, AGaussianNetworkOfFewRowsBeatsOneGaussianOnOthers) {
  const Tensor inputs = torch::randn({1250, 10});
  const Tensor outputs = inputs.slice(1, 0, 2).sum(1, true) + 0.7 * torch::randn({1250, 1});
  const auto score = [&](bool tuning) {
    const GaussianNetwork model(GaussianOptions(10, {1}));
    fit(model, inputs.slice(0, 0, 250), outputs.slice(0, 0, 250),
        TrainOptions().epochs(300).tuning(tuning));
    return directed_likelihood(model, inputs.slice(0, 250), outputs.slice(0, 250));
  };
  const DirectedLikelihood tuned = score(true);
  // The truth leads by 0.81, and the network by 0.70, with a standard deviation of 0.05 over seeds.
  EXPECT_GT(tuned.log_likelihood, tuned.independent + 0.45);
  EXPECT_LT(score(false).log_likelihood, tuned.independent);
}

TEST(Tuning, AGaussianNetworksVarianceStaysAboveThatOfItsOutputsRounding) {
  const Tensor inputs = torch::randint(4, {100, 1}).to(torch::kFloat);
  GaussianNetwork model(GaussianOptions(1, {1}).width(0));
  fit(model, inputs, 10 * inputs, TrainOptions().epochs(1000).learning_rate(0.05));
  const Folder folder;
  save(model, folder.path("model.pt"));
  torch::save(model, folder.path("archive.pt"));
  GaussianNetwork from_archive(GaussianOptions(1, {1}).width(0));
  torch::load(from_archive, folder.path("archive.pt"));
  for (GaussianNetwork one : {model, load_gaussian(folder.path("model.pt")), from_archive}) {
    // What the network adds to the floor shrinks toward 0, and is up to an eighth of it by now.
    const Tensor floors = one->conditional(0, inputs).variance / (100.0 / 12);
    EXPECT_GT(floors.min().item<double>(), 0.999);
    EXPECT_LT(floors.max().item<double>(), 1.5);
  }
}

}  // namespace
}  // namespace bndbm::testing
