#include "tests/support/support.h"

namespace bndbm::testing {
namespace {

const SearchOptions kSmallSearch = SearchOptions().budget(0.06);

TEST(Search, ChoosesAmongDepthsAndWidthsAModelThatBeatsItsControl) {
  const Tensor rows = bars_and_stripes(3, 30);
  const Choice choice = choose_layers(DBMOptions({9, 500, 100}), rows, {}, kSmallSearch);
  std::set<std::vector<int64_t>> tried;
  for (const Trial& trial : choice.trials) {
    tried.insert(trial.hidden);
  }
  EXPECT_TRUE(tried.contains({36, 9}) && tried.size() >= 3);
  EXPECT_TRUE(tried.contains({choice.model.sizes().begin() + 1, choice.model.sizes().end()}));
  const DBM model(choice.model);
  Trainer(model, choice.training).fit(rows);
  // Independent pixels score -6.24, and the best model -2.64.
  EXPECT_GT(
      likelihood(model, rows, LikelihoodOptions().ais(AisOptions().chains(50).temperatures(200)))
          .log_likelihood,
      -4.5);
}

TEST(Search, ObeysGivenOptionsAndItsBudget) {
  const Tensor rows = bars_and_stripes(3, 30);
  const auto given =
      TrainOptions().learning_rate(0.07).weight_decay(0).adam(false).epochs(7).gibbs_steps(2);
  const Choice choice = choose_layers(DBMOptions({9, 5}), rows, given,
                                      SearchOptions().budget(0.001).chooses_sampler(false));
  // That is 2,500,000 steps times weights, and a trial of 63 steps takes 780,000 or more.
  EXPECT_THAT(choice.trials.size(), ::testing::AnyOf(2, 3));
  for (const Trial& trial : choice.trials) {
    EXPECT_EQ(std::tuple(trial.verdict.learning_rate, trial.verdict.weight_decay, trial.adam),
              std::tuple(0.07, 0, false));
  }
  EXPECT_EQ(std::pair(choice.training.epochs().value(), choice.training.gibbs_steps()),
            std::pair(int64_t{7}, int64_t{2}));
  EXPECT_THAT(error_of([&] { choose_layers(DBMOptions({9, 5}).recipe(Recipe::Paper), rows); }),
              HasSubstr("--tuning on"));
}

TEST(Search, NeverRaisesTheRateOfALadder) {
  const Choice choice =
      choose_layers(DBMOptions({9, 5}), bars_and_stripes(3, 30),
                    TrainOptions().negative_phase(NegativePhase::Trajectory).adam(false).l1(0),
                    SearchOptions().budget(0.005));
  // The rate's turn comes right after the first trial, and so short a run wants a higher one.
  ASSERT_GE(choice.trials.size(), 2);
  EXPECT_LT(choice.trials[1].verdict.learning_rate, choice.trials[0].verdict.learning_rate);
  EXPECT_LE(choice.training.first_rate_factor(), 1);
}

}  // namespace
}  // namespace bndbm::testing
