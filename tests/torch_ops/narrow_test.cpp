// The CPU kernels that round to 8 or 16 bits, against their stated bounds.
#include "tests/torch_ops/compare.h"
#include "torch_ops/cpu/course.h"
#include "torch_ops/learning.h"

namespace bndbm::testing {
namespace {

// A matrix that is large enough for bytes, on a grid of 1/128 and with some weights beyond a byte.
Tensor weights_on_the_grid(int64_t below, int64_t above) {
  const Tensor weight = torch::randn({below, above}) / 12;
  const Tensor is_large = torch::rand({below, above}) < 0.003;
  return (torch::where(is_large, weight * 15, weight) * 128).round() / 128;
}

// So nothing is rounded, and the chains take the reference's very path.
TEST(Kernels, NarrowBytesWithWeightsBeyondThemSampleAsTheReference) {
  const Tensors weights{weights_on_the_grid(331, 130), weights_on_the_grid(130, 19)};
  const Tensors biases{torch::randn({331}), torch::randn({130}), torch::randn({19})};
  ASSERT_GT(weights[0].abs().max().item<double>(), 2);
  for (const std::vector<int64_t>& groups : {std::vector<int64_t>(), groups_in(331)}) {
    const Tensor visible = groups.empty() ? random_bits({171, 331}) : group_states(171, 331);
    const Tensors states{visible.slice(0, 0, 103), random_bits({103, 130}), random_bits({103, 19})};
    const auto run = [&] {
      const auto [drawn, odd, signal] =
          ops::gibbs_beside(visible, states, weights, biases, groups, 3, {5, 2});
      return std::pair(torch::cat({torch::cat(drawn, 1), odd[0]}, 1), signal);
    };
    const auto [chains, signal] = [&] {
      const ops::ReferenceGuard guard;
      return run();
    }();
    for_each_instruction_set([&, &chains = chains, &signal = signal] {
      EXPECT_TRUE(has_close_draws(run().first, chains, 1e-5));
      EXPECT_TRUE(is_close(run().second, signal, 1e-5));
    });
  }
}

TEST(Kernels, NarrowBytesKeepTheErrorBound) {
  for (const double largest : {0.6, 3.0}) {
    const Tensor weight =
        (torch::randn({300, 129}) / 10).clamp(-0.5, 0.5).index_put_({7, 128}, -largest);
    const Tensors biases{torch::zeros({300}), torch::zeros({129})};
    const Tensors states{torch::zeros({1, 300}), torch::zeros({1, 129})};
    const double half_step = std::min(largest / 127, 1.0 / 128) / 2;
    for_each_instruction_set([&] {
      const Tensor in_use =
          std::get<2>(ops::gibbs_beside(torch::eye(300), states, {weight}, biases, {}, 1, {}));
      EXPECT_TRUE(is_close(in_use, weight, half_step * 1.001));
      EXPECT_FALSE(is_close(in_use, weight, half_step * 0.9));
    });
  }
}

TEST(Kernels, GreyRowsBesideTheChainsAreMultipliedExactly) {
  const Tensor weight = torch::randn({300, 129}) / 10;
  const Tensors biases{torch::zeros({300}), torch::randn({129})};
  const Tensors states{random_bits({9, 300}), random_bits({9, 129})};
  const Tensor binary = random_bits({70, 300});
  const Tensor nearly = binary.clone().index_put_({-1, -1}, 0.5);
  const auto [drawn, odd, signal] = ops::gibbs_beside(nearly, states, {weight}, biases, {}, 2, {4});
  EXPECT_TRUE(is_close(signal, torch::addmm(biases[1], nearly, weight), 1e-5));
  EXPECT_TRUE(drawn[1].equal(
      std::get<0>(ops::gibbs_beside(binary, states, {weight}, biases, {}, 2, {4}))[1]));
}

ops::Contrast contrast_of(const Tensor& below, const Tensor& above, const Tensors& offsets,
                          int64_t rows, bool narrow) {
  const Tensors data{below.slice(0, 0, rows), above.slice(0, 0, rows)};
  const Tensors chains{below.slice(0, rows), above.slice(0, rows)};
  return ops::contrast(data, chains, offsets, rows, below.size(0) - rows, narrow);
}

// The units below range from never on to always, and the first above fills its bytes.
TEST(Kernels, NarrowContrastIsThatOfValuesInStepsOf1Over127) {
  const Tensor below = torch::linspace(0, 1, 531).expand({430, -1}).bernoulli();
  const Tensor above = torch::rand({430, 165}).index_fill_(1, torch::tensor({0}), 1);
  const Tensors offsets{torch::rand({531}), torch::rand({165})};
  const Tensor rounded = (above * 127).round() / 127;
  for (const int64_t rows : {1, 100, 256, 301}) {
    for_each_instruction_set([&] {
      const ops::Contrast found = contrast_of(below, above, offsets, rows, true);
      EXPECT_TRUE(is_close(found.pairs[0],
                           contrast_of(below, rounded, offsets, rows, false).pairs[0], 5e-6));
      EXPECT_TRUE(is_close(torch::cat(found.units),
                           torch::cat(contrast_of(below, above, offsets, rows, false).units),
                           5e-6));
    });
  }
}

TEST(Kernels, NarrowContrastStaysExactForGreyStatesLargeValuesAndUpperLayers) {
  compare(2e-5, [](Shape shape, Layout layout) {
    Tensors results;
    for (const bool is_grey : {false, true}) {
      const auto side = [&](int64_t rows) -> Tensors {
        const Tensor below = torch::rand({rows, shape.inputs});
        return {layout(is_grey ? below : below.round()),
                layout(torch::rand({rows, shape.outputs}) + (is_grey ? 0 : 1.5)),
                layout(torch::rand({rows, 19}))};
      };
      const Tensors data = side(shape.rows);
      const Tensors offsets = c10::fmap(side(1), [](const Tensor& row) { return row[0] / 4; });
      const auto [units, pairs] =
          ops::contrast(data, side(7), is_grey ? offsets : Tensors(), 2 * shape.rows, 9, true);
      results.insert(results.end(), {torch::cat(units), pairs[0], pairs[1]});
    }
    return results;
  });
}

// Layers of units that are on half of the time, with weights of this spread.
struct Hidden {
  Hidden(const std::vector<int64_t>& sizes, int64_t rows, double spread)
      : signal(2 * torch::randn({rows, sizes[0]})) {
    for (size_t layer = 1; layer < sizes.size(); ++layer) {
      add_layer(spread * torch::randn({sizes[layer - 1], sizes[layer]}));
    }
  }

  void add_layer(const Tensor& weight) {
    (weights.empty() ? signal : biases.back()) -= weight.sum(1) / 2;
    weights.push_back(weight);
    biases.push_back(-weight.sum(0) / 2);
    starts.push_back(torch::rand({weight.size(1)}));
  }

  [[nodiscard]] Tensor exact() const {
    const auto wide = [](const Tensor& one) { return one.to(torch::kDouble); };
    return torch::cat(ops::mean_field(wide(signal), c10::fmap(weights, wide),
                                      c10::fmap(biases, wide), c10::fmap(starts, wide), 10),
                      1)
        .to(torch::kFloat);
  }

  [[nodiscard]] Tensor narrow(bool guarded) const {
    return torch::cat(ops::narrow_mean_field(signal, weights, biases, starts, 10, guarded), 1);
  }

  Tensor signal;
  Tensors weights;
  Tensors biases;
  Tensors starts;
};

TEST(Kernels, NarrowMeanFieldIsNearTheExactValuesAtAnyThreadCount) {
  for (const std::vector<int64_t>& sizes : {std::vector<int64_t>{301, 37}, {33, 513, 19, 2}}) {
    const Hidden hidden(sizes, 131, 0.1);
    const Tensor exact = hidden.exact();
    for_each_instruction_set([&] {
      EXPECT_TRUE(is_close(hidden.narrow(true), exact, 0.002));
      EXPECT_FALSE(is_close(hidden.narrow(true), exact, 2e-6));
      EXPECT_LT((hidden.narrow(false) - exact).square().mean(1).sqrt().max().item<double>(),
                1.0 / 512);
      for (const bool guarded : {false, true}) {
        Tensor alone;
        with_threads(1, [&] { alone = hidden.narrow(guarded); });
        with_threads(3, [&] { EXPECT_TRUE(hidden.narrow(guarded).equal(alone)); });
      }
    });
  }
}

TEST(Kernels, TheMostGrowthIsThatOfTheLargestSingularValues) {
  const Tensors weights{torch::randn({130, 3}).mm(torch::randn({3, 70})) / 4,
                        torch::randn({70, 45})};
  double exact = 0;
  for (const Tensor& weight : weights) {
    exact += std::pow(torch::linalg_svdvals(weight)[0].item<double>() / 4, 2);
  }
  const float found = ops::cpu::most_growth_of(c10::fmap(weights, [](const Tensor& one) {
    return ops::cpu::Input{one.const_data_ptr<float>(), one.size(0), one.size(1)};
  }));
  EXPECT_LT(found, 1.001 * exact);
  EXPECT_GT(found, 0.7 * exact);
}

// Five units drive each other on or off, and the others settle at once.
TEST(Kernels, TheGuardFollowsAMoveThatGrowsBehindOthers) {
  Hidden hidden({100}, 20000, 0);
  hidden.add_layer((torch::randn({100, 24}) / 10).index_put_({torch::arange(4), 0}, 4));
  EXPECT_FALSE(is_close(hidden.narrow(false), hidden.exact(), 0.05));
  EXPECT_TRUE(is_close(hidden.narrow(true), hidden.exact(), 0.01));
}

TEST(Kernels, TheGuardRedoesRowsThatMagnifyTheRoundingAndAllOfAStrongModel) {
  const auto share_redone = [](double spread) {
    const Hidden hidden({100, 24}, 2000, spread);
    const Tensor exact = torch::cat(
        ops::mean_field(hidden.signal, hidden.weights, hidden.biases, hidden.starts, 10), 1);
    EXPECT_TRUE(is_close(hidden.narrow(true), exact, 0.01));
    return hidden.narrow(true).eq(exact).all(1).mean(torch::kDouble).item<double>();
  };
  EXPECT_EQ(share_redone(0.1), 0);
  EXPECT_THAT(share_redone(0.55), ::testing::AllOf(::testing::Gt(0.1), ::testing::Lt(0.99)));
  EXPECT_EQ(share_redone(2), 1);
}

// Equal weights and equal moves make the sum as large as Cauchy and Schwarz allow.
TEST(Kernels, NarrowMeanFieldDoesNotOverflowAndPassesNanOn) {
  const Tensor weight = torch::full({512, 9}, -0.01);
  const Tensors above{torch::full({9}, 5.12)};
  const auto top = [&](const Tensor& signal, const Tensor& matrix) {
    return ops::narrow_mean_field(signal, {matrix}, above, {torch::zeros({9})}, 2, false)[1];
  };
  const Tensor signal = torch::full({3, 512}, 30.0);
  for_each_instruction_set([&] {
    EXPECT_TRUE(is_close(top(signal, weight), torch::full({3, 9}, 0.5), 1e-3));
    EXPECT_TRUE(top(signal.clone().index_put_({1, 5}, NAN), weight)
                    .isnan()
                    .sum(1)
                    .equal(torch::tensor({0, 9, 0})));
    EXPECT_TRUE(top(signal, weight.clone().index_put_({3, 3}, NAN)).isnan().all().item<bool>());
  });
}

// These weights are so small that the first moves go as bytes. The sums are again as large as they
// can be: over all units, or over one pair.
TEST(Kernels, NarrowMeanFieldDoesNotOverflowInBytes) {
  for (const int64_t moving : {1, 2, 512}) {
    const Tensor is_moving = torch::arange(512) < moving;
    const Tensor signal = torch::where(is_moving, 30.0, -30.0).unsqueeze(0);
    const Tensor weight =
        (torch::arange(512) < std::max<int64_t>(moving, 2)).outer(torch::linspace(-1, 1, 8)) /
        (20 * moving);
    const Tensor exact = is_moving.to(torch::kFloat).matmul(weight).unsqueeze(0);
    const Tensor zeros = torch::zeros({8});
    for_each_instruction_set([&] {
      const Tensor top = ops::narrow_mean_field(signal, {weight}, {zeros}, {zeros}, 1, false)[1];
      EXPECT_TRUE(is_close(top.logit(), exact, 0.1 * 0.05));
    });
  }
}

}  // namespace
}  // namespace bndbm::testing
