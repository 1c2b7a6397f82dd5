// The random stream, and the arithmetic that the CUDA kernels share with the host.
#include "torch_ops/element.h"

#include "tests/support/support.h"

namespace bndbm::testing {
namespace {

TEST(Element, MatchesTheReferenceKernels) {
  const ops::ReferenceGuard guard;
  const RandomKey key{0x7edcba9876543210, 11};
  const Tensor signal = 5 * torch::randn({6, 40});
  const Tensor drawn = ops::sigmoid_draw(signal, key);
  for (int64_t row = 0; row < 6; ++row) {
    double softplus = 0;
    for (int64_t unit = 0; unit < 40; ++unit) {
      const auto value = signal[row][unit].item<float>();
      softplus += element::softplus(value);
      EXPECT_EQ(element::draw(element::sigmoid(value), element::row_key(key.seed, 11 + row), unit),
                drawn[row][unit].item<float>());
    }
    EXPECT_NEAR(softplus, ops::softplus_sum(signal)[row].item<double>(), 1e-4);
  }
}

TEST(Element, AscendsWithMomentumAndDecay) {
  float parameter = 2;
  float velocity = 1;
  element::ascend(parameter, 3, &velocity, {0.5, 0.25, 0.125});
  EXPECT_EQ(velocity, 3);
  EXPECT_EQ(parameter, 3.5);
}

TEST(RandomStream, DrawsHaveTheirProbabilities) {
  const Tensor probabilities = torch::tensor({1e-4, 0.01, 0.3, 0.5, 0.9, 0.9999});
  const int64_t count = 400000;
  const Tensor drawn =
      ops::sigmoid_draw(probabilities.logit().expand({count, -1}).to(test_device()), {test_seed()});
  EXPECT_TRUE(has_frequencies(drawn.mean(0), probabilities, count));
}

TEST(RandomStream, CoinsAreUncorrelatedAcrossUnitsRowsStepsAndSeeds) {
  const Tensor fair = torch::full({1000, 1000}, 0.5, test_device());
  const RandomKey key{test_seed()};
  const Tensor coins = ops::draw(fair, key);
  Tensors agreements;
  const auto against = [&](const Tensor& others) {
    agreements.push_back(coins.eq(others).mean(torch::kDouble));
  };
  for (const int64_t lag : {1, 2, 3, 16, 64, 256}) {
    against(coins.roll(lag, 0));
    against(coins.roll(lag, 1));
    against(ops::draw(fair, key.fork(lag)));
    against(ops::draw(fair, {key.seed + lag}));
    against(ops::draw(fair, {key.seed + (lag << 32)}));
  }
  EXPECT_TRUE(has_frequencies(torch::stack(agreements), torch::full({30}, 0.5), coins.numel()));
  // Ten neighbouring units make a number, and all 1,024 numbers are equally likely.
  const Tensor numbers = coins.cpu().view({-1, 10}).mv(torch::arange(10.0).exp2()).to(torch::kLong);
  EXPECT_TRUE(has_frequencies(numbers.bincount() / 1e5, torch::full({1024}, 1.0 / 1024), 100000));
}

}  // namespace
}  // namespace bndbm::testing
