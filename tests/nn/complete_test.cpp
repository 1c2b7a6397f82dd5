#include "tests/support/oracle.h"

namespace bndbm::testing {
namespace {

// p(unit on | the row's known values), by Bayes' rule over all visible states.
Tensor enumerated_completion(const DBM& model, const Tensor& row) {
  const Enumeration all(model);
  const Tensor states = all.states[0].slice(0, 0, 1 << row.numel());
  const Tensor agrees = (states.eq(row) | row.isnan()).all(1);
  const Tensor weights = all.log_likelihood(states).exp() * agrees;
  return weights.matmul(states) / weights.sum();
}

TEST(Complete, ByGibbsSamplingMatchesEnumerationWithAnyMask) {
  constexpr int64_t kChains = 300;
  for (const std::vector<int64_t>& sizes : {std::vector<int64_t>{4, 3}, {4, 3, 2}, {4, 3, 2, 2}}) {
    const DBM model = random_model(sizes);
    const Tensor rows = torch::tensor(
        {{1.0F, NAN, 0.0F, NAN}, {NAN, NAN, NAN, NAN}, {NAN, 1.0F, 1.0F, 0.0F}}, torch::kDouble);
    const Tensor found = complete(model, rows.repeat_interleave(kChains, 0)).view({3, kChains, 4});
    for (int64_t row = 0; row < 3; ++row) {
      const double error = found[row].std(0).max().item<double>() / std::sqrt(kChains);
      EXPECT_TRUE(
          is_close(found[row].mean(0), enumerated_completion(model, rows[row]), 5 * error + 1e-12));
    }
  }
}

TEST(Complete, RestoresHiddenPixelsOfALearnedPattern) {
  const Tensor rows = random_bits({200, 1}).expand({200, 6});
  const DBM model(DBMOptions({6, 5, 3}));
  Trainer(model, TrainOptions().epochs(300)).fit(rows);
  const Tensor half = rows.clone();
  half.slice(1, 3).fill_(NAN);
  for (const Completion method : {Completion::Gibbs, Completion::MeanField}) {
    EXPECT_TRUE(complete(model, half, CompleteOptions().method(method)).round().equal(rows));
  }
  EXPECT_THAT(error_of([&] { complete(model, half * 2); }), HasSubstr("must lie in [0, 1]"));
}

TEST(Clamped, HoldsItsUnitsAndSettlesTheOthers) {
  const DBM model = random_model({4, 3, 2});
  const EnergyParameters folded = model->energy_parameters();
  const Enumeration all(model);
  constexpr int64_t kChains = 20000;
  const Tensors start = initial_states(folded, kChains, {3});
  start[0].select(1, 0).fill_(1);
  start[2].select(1, 1).fill_(0);
  const Tensors known{torch::tensor({true, false, false, false}), Tensor(),
                      torch::tensor({false, true})};

  const Tensor allowed = all.states[0].select(1, 0) * (1 - all.states[2].select(1, 1));
  const Tensor chances = all.probability * allowed;
  EXPECT_TRUE(has_frequencies(all.frequencies(clamped_gibbs(folded, start, known, 50)),
                              chances / chances.sum(), kChains));

  const Tensors values = clamped_mean_field(
      folded, c10::fmap(start, [](const Tensor& one) { return one.slice(0, 0, 5); }), known, 300);
  EXPECT_TRUE(values[0].select(1, 0).eq(1).all().item<bool>());
  EXPECT_TRUE(is_close(values[0].slice(1, 1), conditional(folded, values, 0).slice(1, 1), 1e-9));
  EXPECT_TRUE(is_close(values[1], conditional(folded, values, 1), 1e-9));
}

}  // namespace
}  // namespace bndbm::testing
