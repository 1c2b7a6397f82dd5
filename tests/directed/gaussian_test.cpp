#include <numbers>

#include "tests/support/support.h"

namespace bndbm::testing {
namespace {

constexpr std::array kEstimators{Estimator::BonnetPrice, Estimator::Reparameterization};

// Whether the mean of `repeats`, [count, ...], is within five standard errors of `expected`.
::testing::AssertionResult has_mean(const Tensor& repeats, const Tensor& expected) {
  return is_close(repeats.mean(0), expected,
                  5 * repeats.std(0).max().item<double>() / std::sqrt(repeats.size(0)) + 1e-10);
}

struct ClosedForm {
  RowFunction f;
  std::function<Tensor(const Tensor& mean, const Tensor& variance)> expectation;
};

// In each, the units meet, so that off-diagonal second derivatives would show.
std::vector<ClosedForm> closed_forms() {
  return {{[](const Tensor& z) { return z.sum(1).square(); },
           [](const Tensor& m, const Tensor& v) { return m.sum().square() + v.sum(); }},
          {[](const Tensor& z) { return z.sum(1).pow(4); },
           [](const Tensor& m, const Tensor& v) {
             return m.sum().pow(4) + 6 * m.sum().square() * v.sum() + 3 * v.sum().square();
           }},
          {[](const Tensor& z) { return z.cos().prod(1); },
           [](const Tensor& m, const Tensor& v) { return (m.cos() * (-v / 2).exp()).prod(); }},
          {[](const Tensor& z) { return z.sum(1); },
           [](const Tensor& m, const Tensor& v) { return m.sum() + 0 * v.sum(); }}};
}

TEST(Gaussian, IdentitiesMatchClosedForms) {
  for (const auto& [f, closed] : closed_forms()) {
    const Tensor point = torch::tensor({{0.3, -0.8}, {0.5, 0.2}}, torch::kDouble).requires_grad_();
    const Tensor exact = closed(point[0], point[1]);
    exact.backward();
    for (const Estimator estimator : kEstimators) {
      const Tensor copies = point.detach().repeat({200, 1, 1}).requires_grad_();
      const Tensor values =
          expectation(f, {copies.select(1, 0), copies.select(1, 1)}, 500, estimator);
      values.sum().backward();
      EXPECT_TRUE(has_mean(values, exact));
      EXPECT_TRUE(has_mean(copies.grad(), point.grad()));
    }
  }
}

TEST(Gaussian, PricesGradientOfAQuadraticHasNoNoise) {
  const Tensor variance = torch::rand({3, 2}, torch::kDouble).requires_grad_();
  expectation([](const Tensor& z) { return 3 * z.square().sum(1); },
              {torch::ones_like(variance), variance}, 1, Estimator::BonnetPrice)
      .sum()
      .backward();
  EXPECT_TRUE(is_close(variance.grad(), torch::full({3, 2}, 3.0), 1e-12));
}

struct FreeValues : torch::nn::Cloneable<FreeValues> {
  FreeValues() { FreeValues::reset(); }
  void reset() override { values = register_parameter("values", torch::randn({2}) / 2); }
  Tensor forward(const Tensor& input) { return values.expand({input.size(0), 2}); }
  Tensor values;
};

GaussianNetwork linear_network() {
  const auto layer = [] {
    return GaussianLayer(torch::nn::Sequential(torch::nn::Linear(2, 2)),
                         torch::nn::Sequential(FreeValues()));
  };
  GaussianNetwork model(std::vector{layer(), layer(), layer()});
  model->to(torch::kDouble);
  return model;
}

// The mean [2] and covariance [2, 2] of its output, given one input [2].
std::pair<Tensor, Tensor> linear_marginal(GaussianNetwork& model, Tensor mean) {
  Tensor covariance = torch::zeros({2, 2}, torch::kDouble);
  for (GaussianLayer& layer : model->layers) {
    const Tensors linear = layer->mean->parameters();
    mean = linear[0].mv(mean) + linear[1];
    covariance = linear[0].mm(covariance).mm(linear[0].t()) +
                 layer->log_variance->parameters()[0].exp().diag();
  }
  return {mean, covariance};
}

TEST(Gaussian, LinearNetworkHasItsClosedFormMarginal) {
  GaussianNetwork model = linear_network();
  const Tensor input = torch::randn({1, 2}, torch::kDouble);
  const auto [mean, covariance] = linear_marginal(model, input[0]);
  const Tensor draws = model->sample(input.expand({20000, 2})) - mean;
  EXPECT_TRUE(has_mean(draws.unsqueeze(1) * draws.unsqueeze(2), covariance));

  const Tensor some = draws.slice(0, 0, 300);
  const Tensor exact = -((some.mm(covariance.inverse()) * some).sum(1) +
                         (2 * std::numbers::pi * covariance).logdet()) /
                       2;
  const Estimate found = model->log_likelihood(input.expand({300, 2}), some + mean, 2000);
  const Tensor misses = (found.value - exact) / found.error;
  EXPECT_LT(misses.abs().max().item<double>(), 5);
  EXPECT_NEAR(misses.std().item<double>(), 1, 0.25);
}

TEST(Gaussian, JointIsTheProductOfItsLayers) {
  GaussianNetwork model = linear_network();
  const Tensors states = model->sample_states(torch::randn({4, 2}));
  Tensor density = torch::ones({4}, torch::kDouble);
  for (size_t index = 0; index < 3; ++index) {
    const auto [mean, variance] = model->layers[index](states[index]);
    density = density * ((states[index + 1] - mean).square() / (-2 * variance))
                            .exp()
                            .div((2 * std::numbers::pi * variance).sqrt())
                            .prod(1);
  }
  EXPECT_TRUE(is_close(model->log_joint(states), density.log(), 1e-12));
  const auto copy = model->clone();
  EXPECT_TRUE(same_tensors(*copy, *model));
  copy->parameters()[0].detach().zero_();
  EXPECT_FALSE(same_tensors(*copy, *model));
}

TEST(Gaussian, GradientsChainThroughTheLayers) {
  GaussianNetwork model = linear_network();
  const Tensor input = torch::randn({1, 2}, torch::kDouble);
  const auto gradient = [&](const Tensor& value) {
    return torch::nn::utils::parameters_to_vector(
        torch::autograd::grad({value}, model->parameters()));
  };
  const auto [mean, covariance] = linear_marginal(model, input[0]);
  const Tensor exact = gradient(mean.sum().cos() * (-covariance.sum() / 2).exp());
  for (const Estimator estimator : kEstimators) {
    Tensors repeats(50);
    for (Tensor& one : repeats) {
      one = gradient(model->expectation([](const Tensor& z) { return z.sum(1).cos(); }, input, 4000,
                                        estimator)[0]);
    }
    EXPECT_TRUE(has_mean(torch::stack(repeats), exact));
  }
}

TEST(Gaussian, TwoLayersBeatTheBestSingleGaussianOnTwoModes) {
  const Tensor inputs = 100 + 10 * torch::rand({3000, 1});
  const Tensor outputs = inputs / 10 + 2 * random_bits({3000, 1}) + 0.1 * torch::randn({3000, 1});
  const double best_single = -std::log(2 * std::numbers::pi * std::numbers::e * 1.01) / 2;
  for (const Estimator estimator : kEstimators) {
    GaussianNetwork model(GaussianOptions(1, {2, 1}).width(16));
    fit(model, inputs.slice(0, 1000), outputs.slice(0, 1000),
        TrainOptions().epochs(40).estimator(estimator));
    EXPECT_GT(model->log_likelihood(inputs.slice(0, 0, 1000), outputs.slice(0, 0, 1000), 300)
                  .value.mean()
                  .item<double>(),
              best_single + 0.7);
  }
}

TEST(Gaussian, TakesConstantColumnsAndRefusesBadInput) {
  GaussianNetwork model(GaussianOptions(2, {2, 1}).width(4));
  const Tensor inputs = torch::cat({torch::randn({30, 1}), torch::full({30, 1}, 0.1)}, 1);
  const Tensor outputs = torch::full({30, 1}, 7.0);
  fit(model, inputs, outputs, TrainOptions().epochs(300));
  EXPECT_TRUE(is_close(model(inputs), outputs, 0.1));
  EXPECT_THAT(error_of([&] { fit(model, inputs, outputs / 0); }),
              HasSubstr("row 1, column 1 is infinite"));
  EXPECT_THAT(error_of([&] { fit(model, inputs, outputs.slice(0, 1)); }),
              HasSubstr("30 rows of inputs and 29"));
  EXPECT_THAT(
      error_of([&] { fit(model, inputs, outputs, TrainOptions().epochs(100).learning_rate(1e4)); }),
      HasSubstr("diverged"));
  EXPECT_THAT(error_of([&] { save(linear_network(), Folder().path("own.pt")); }),
              HasSubstr("torch::save"));
}

}  // namespace
}  // namespace bndbm::testing
