// Appendix E against autograd.
#include "tests/support/oracle.h"

namespace bndbm::testing {
namespace {

Tensors random_states(const DBM& model, int64_t rows) {
  return c10::fmap(model->options.sizes(),
                   [&](int64_t units) { return torch::rand({rows, units}, torch::kDouble); });
}

// `factor(parameter)` is what the recipe leaves out of that parameter's derivative.
void expect_autograd(const DBM& model, const std::function<Tensor(const Tensor&)>& factor) {
  const Tensors data = random_states(model, 5);
  const Tensors chains = random_states(model, 8);
  (oracle_energy(model, chains).mean() - oracle_energy(model, data).mean()).backward();
  const std::vector<Gradient> found = gradients(model, data, chains);
  ASSERT_EQ(found.size(), model->parameters().size());
  for (const auto& [parameter, ascent] : found) {
    EXPECT_FALSE(ascent.requires_grad());
    EXPECT_TRUE(is_close(ascent * factor(parameter), parameter.grad(), 1e-12));
  }
}

const std::vector<std::vector<int64_t>> kSizes{{4, 3}, {4, 3, 2}, {3, 4, 3, 2}};

TEST(Gradients, EqualAutogradOfTheEnergy) {
  for (const auto& sizes : kSizes) {
    for (const Kind kind : {Kind::BatchNormalized, Kind::Centered, Kind::Plain}) {
      expect_autograd(random_model(sizes, kind), [](const Tensor&) { return torch::ones({}); });
    }
  }
}

TEST(Gradients, OfTheStableRecipeLackOnlyTheGains) {
  for (const auto& sizes : kSizes) {
    DBM model = random_model(sizes, Kind::BatchNormalized, Recipe::Stable);
    expect_autograd(model, [&](const Tensor& parameter) {
      Tensor below = torch::ones({1});
      for (const Layer& layer : model->layers) {
        const Tensor gain = layer->norm ? layer->norm->gain() : torch::ones({1});
        if (parameter.is_same(layer->weight) || parameter.is_same(layer->bias)) {
          return parameter.dim() == 2 ? below.unsqueeze(1) * gain : gain;
        }
        below = gain;
      }
      return torch::ones({});
    });
  }
}

TEST(Gradients, OfThePaperRecipeNormalizeEachPhaseByItself) {
  DBM model = random_model({4, 3}, Kind::BatchNormalized, Recipe::Paper);
  const Layer& layer = model->layers[1];
  const Tensors data = random_states(model, 5);
  const Tensors chains = random_states(model, 8);
  const auto term = [&](const Tensors& states) {
    const Tensor normal =
        torch::batch_norm(states[0].mm(layer->weight), {}, {}, {}, {}, true, 0, 1e-5, false);
    return (states[1] * normal).mean(0);
  };
  const std::vector<Gradient> found = gradients(model, data, chains);
  EXPECT_TRUE(is_close(found[1].ascent,
                       data[0].t().mm(data[1]) / 5 - chains[0].t().mm(chains[1]) / 8, 1e-12));
  EXPECT_TRUE(is_close(found[3].ascent, term(data) - term(chains), 1e-12));
}

}  // namespace
}  // namespace bndbm::testing
