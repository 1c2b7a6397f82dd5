// Training on a GPU, or on the stand-in, which also counts launches and waits.
#include "tests/support/learners.h"

#ifdef BNDBM_STAND_IN
#include "tests/stand_in/stand_in.h"
#endif

namespace bndbm::testing {
namespace {

#define SKIP_ON_CPU()                                    \
  if (test_device().is_cpu()) {                          \
    GTEST_SKIP() << "this needs BNDBM_TEST_DEVICE=cuda"; \
  }

Tensor flat(const torch::nn::Module& model) {
  return torch::nn::utils::parameters_to_vector(model.parameters());
}

DBM model_on_device(const DBMOptions& options) {
  DBM model(options);
  model->to(test_device());
  return model;
}

TEST(Device, EveryKindOfTrainingMatchesTheCpu) {
  SKIP_ON_CPU();
  for (const Learner& learner : learners()) {
    const auto train = [&](torch::Device device, torch::Dtype dtype) {
      const auto model = learner.start->clone();
      model->to(device, dtype);
      EXPECT_TRUE(learner.fit(model, TrainOptions().epochs(4).batch_size(8).narrow(false)));
      return flat(*model);
    };
    EXPECT_TRUE(
        is_close(train(test_device(), torch::kDouble), train(torch::kCPU, torch::kDouble), 1e-5))
        << learner.name;
    EXPECT_TRUE(
        is_close(train(test_device(), torch::kFloat), train(torch::kCPU, torch::kFloat), 0.02))
        << learner.name;
  }
}

TEST(Device, TheUsersOwnLoopMatchesTheCpuWhereverItsRowsAre) {
  SKIP_ON_CPU();
  const Tensor rows = torch::rand({120, 13});
  const DBM start(DBMOptions({13, 11, 7, 3}));
  const auto train = [&](torch::Device device, torch::Device of_rows) {
    DBM model = std::dynamic_pointer_cast<DBMImpl>(start->clone());
    model->to(device);
    Trainer trainer(model, TrainOptions().batch_size(10).chains(5).gibbs_steps(2).narrow(false),
                    at::detail::createCPUGenerator(test_seed()));
    trainer.step(rows.to(of_rows));
    trainer.backward(rows.to(of_rows));
    trainer.finish(rows.to(of_rows));
    return torch::cat({flat(*model), model->layers[2]->weight.grad().flatten()});
  };
  const Tensor expected = train(torch::kCPU, torch::kCPU);
  EXPECT_TRUE(is_close(train(test_device(), test_device()), expected, 0.02));
  EXPECT_TRUE(is_close(train(test_device(), torch::kCPU), expected, 0.02));
}

TEST(Device, AnnealingMatchesTheCpuOverSeveralLaunches) {
  SKIP_ON_CPU();
  DBM model = random_model({6, 5, 4, 3});
  const auto log_z = [&](torch::Device device, torch::Dtype dtype) {
    model->to(device, dtype);
    return ais(model->energy_parameters(), AisOptions().chains(10).temperatures(600),
               at::detail::createCPUGenerator(test_seed()))
        .value;
  };
  const double expected = log_z(torch::kCPU, torch::kDouble);
  EXPECT_NEAR(log_z(test_device(), torch::kDouble), expected, 1e-6);
  EXPECT_NEAR(log_z(test_device(), torch::kFloat), expected, 0.002);
}

TEST(Device, BadRowsThatAreThereAlreadyAreRefused) {
  SKIP_ON_CPU();
  const Tensor good = bars_and_stripes(3).to(test_device());
  const Tensor bad = good.clone();
  bad[2][4].fill_(255);
  const auto trainer = [] { return Trainer(model_on_device(DBMOptions({9, 5}))); };
  EXPECT_THAT(error_of([&] { trainer().step(bad); }), HasSubstr("row 3, column 5 is 255"));
  for (const bool finishes : {false, true}) {
    Trainer own = trainer();
    own.step(good);
    own.step(good);
    const std::string error = error_of([&] {
      own.step(bad);
      for (int step = 0; step < (finishes ? 0 : 1000); ++step) {
        own.backward(good);
      }
      finishes ? own.finish(good) : void();
    });
    EXPECT_THAT(error, HasSubstr("row 17, column 5 of the rows given on the GPU"));
  }
}

#ifdef BNDBM_STAND_IN

using ::testing::IsEmpty;
using ::testing::Le;
using ::testing::SizeIs;

stand_in::Log taken_log() { return std::exchange(stand_in::log(), {}); }

TEST(Device, TheStandInNoticesWaitsAndWrongDevices) {
  SKIP_ON_CPU();
  taken_log();
  const Tensor values = torch::ones({3}).to(test_device());
  EXPECT_EQ(values.sum().item<float>(), 3);
  EXPECT_THAT(taken_log().waits, SizeIs(2));
  EXPECT_THAT(error_of([&] { (void)(values + torch::ones({3})); }), HasSubstr("two devices"));
}

TEST(Device, ADefaultStepHasFewLaunchesAndNoWait) {
  SKIP_ON_CPU();
  const Tensor rows = torch::rand({100, 784});
  const Tensor there = rows.to(test_device());
  Trainer trainer(model_on_device(DBMOptions({784, 500, 100})));
  trainer.step(there);
  std::vector<size_t> launches;
  for (int step = 0; step < 11; ++step) {
    taken_log();
    trainer.step(step < 10 ? there : rows);
    const stand_in::Log log = taken_log();
    EXPECT_THAT(log.launches, SizeIs(Le(40)));
    EXPECT_THAT(log.waits, IsEmpty());
    launches.push_back(log.launches.size());
  }
  RecordProperty("launches", ::testing::PrintToString(launches));
}

// Checks, looks and the search for leading directions wait, at a few steps.
TEST(Device, MostStepsOfEveryFitDoNotWait) {
  SKIP_ON_CPU();
  for (const Learner& learner : learners()) {
    // The host decides at each step whether the ladder needs another rung.
    if (learner.name == "trajectory") {
      continue;
    }
    const auto model = learner.start->clone();
    model->to(test_device(), torch::kFloat);
    std::vector<stand_in::Log> steps;
    learner.fit(model, TrainOptions().epochs(10).batch_size(2).should_stop([&] {
      steps.push_back(taken_log());
      return false;
    }));
    const auto last = std::span(steps).last(40);
    const auto waiting =
        std::ranges::count_if(last, [](const auto& log) { return !log.waits.empty(); });
    EXPECT_LE(waiting, 15) << learner.name << ::testing::PrintToString(last[33].waits);
  }
}

TEST(Device, AStepOfADefaultFitHasFewLaunches) {
  SKIP_ON_CPU();
  std::vector<size_t> launches;
  const auto options = TrainOptions().epochs(200).on_progress(
      [&](const Progress&) { launches.push_back(taken_log().launches.size()); });
  Trainer(model_on_device(DBMOptions({16, 12, 6})), options).fit(bars_and_stripes(4, 10));
  std::ranges::sort(launches);
  RecordProperty("median launches", static_cast<int>(launches[launches.size() / 2]));
  EXPECT_LE(launches[launches.size() / 2], 40);
}

TEST(Device, AnnealingTakesAFewLaunchesForAThousandTemperatures) {
  SKIP_ON_CPU();
  DBM model = model_on_device(DBMOptions({9, 5, 3}));
  const auto launches = [&](int64_t temperatures) {
    taken_log();
    (void)ais(model->energy_parameters(), AisOptions().chains(2).temperatures(temperatures));
    return taken_log().launches.size();
  };
  EXPECT_LE(launches(2000) - launches(1000), 12);
}

#endif

}  // namespace
}  // namespace bndbm::testing
