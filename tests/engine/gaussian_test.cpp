// Gaussian visible units, against the mixture of normals that enumerating the hidden units gives.
#include <torch/script.h>

#include <numbers>

#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "tests/support/oracle.h"

namespace bndbm::testing {
namespace {

// One normal for each joint state of the hidden layers. Autograd sees through it.
struct Mixture {
  explicit Mixture(const DBM& model) {
    const std::vector<int64_t>& sizes = model->options.sizes();
    const int64_t hidden = std::reduce(sizes.begin() + 1, sizes.end());
    const Tensor bits =
        torch::arange(1 << hidden).unsqueeze(1).bitwise_right_shift(torch::arange(hidden)) % 2;
    const auto energy_at = [&](const Tensor& visible) {
      Tensors states = bits.to(torch::kDouble).split_with_sizes(at::IntArrayRef(sizes).slice(1), 1);
      states.insert(states.begin(), visible.expand({1 << hidden, -1}));
      return oracle_energy(model, states);
    };
    const Tensor at_zero = energy_at(torch::zeros({sizes[0]}, torch::kDouble));
    const Tensor signals =
        at_zero.unsqueeze(1) -
        torch::stack(c10::fmap(torch::eye(sizes[0], torch::kDouble).unbind(), energy_at), 1);
    const Standardization& standard = model->layers[0]->standard;
    log_shares = (signals.square().sum(1) / 2 - at_zero).log_softmax(0);
    noise = standard->spread * standard->log_noise.exp();
    means = standard->centre + noise * signals;
  }

  // [rows, normals], without the cells that are NaN.
  [[nodiscard]] Tensor log_joint(const Tensor& rows) const {
    const Tensor cells = rows.unsqueeze(1);
    const Tensor logs = -((cells.nan_to_num() - means) / noise).square() / 2 - noise.log() -
                        std::log(2 * std::numbers::pi) / 2;
    return log_shares + (logs * ~cells.isnan()).sum(2);
  }

  [[nodiscard]] Tensor log_density(const Tensor& rows) const {
    return log_joint(rows).logsumexp(1);
  }

  // The probability that each column lies below its entry of `marks`.
  [[nodiscard]] Tensor share_below(const Tensor& marks) const {
    return log_shares.exp().matmul(torch::special::ndtr((marks - means) / noise));
  }

  Tensor log_shares;
  Tensor means;
  Tensor noise;
};

DBM random_gaussian_model(const std::vector<int64_t>& sizes) {
  DBM model(DBMOptions(sizes).schema({.gaps = true, .gaussian = true}));
  model->to(torch::kDouble);
  for (const Tensor& parameter : model->parameters()) {
    parameter.detach().uniform_(-0.8, 0.8);
  }
  const Standardization& standard = model->layers[0]->standard;
  standard->centre.copy_(torch::tensor({-3.0, 0.0, 500.0}));
  standard->spread.copy_(torch::tensor({1.0, 0.01, 40.0}));
  return model;
}

class GaussianModel : public ::testing::TestWithParam<std::vector<int64_t>> {
 protected:
  static constexpr int64_t kCount = 20000;
  DBM model = random_gaussian_model(GetParam());
  Mixture mixture{model};
  Tensor rows = (mixture.means.slice(0, 0, 8) + mixture.noise * torch::randn({8, 3})).detach();
};
INSTANTIATE_TEST_SUITE_P(Depths, GaussianModel,
                         ::testing::Values(std::vector<int64_t>{3, 4},
                                           std::vector<int64_t>{3, 3, 2},
                                           std::vector<int64_t>{3, 3, 2, 2}));

TEST_P(GaussianModel, HasTheDensityOfItsMixture) {
  const Likelihood exact = likelihood(model, rows);
  EXPECT_TRUE(is_close(exact.rows, mixture.log_density(rows), 1e-9));
  EXPECT_LE(exact.bound, exact.log_likelihood + 1e-9);
  EXPECT_GT(exact.bound, exact.log_likelihood - (GetParam().size() == 2 ? 1e-9 : 0.5));
  const Standardization& standard = model->layers[0]->standard;
  const Tensor normal = -((rows - standard->centre) / standard->spread).square() / 2 -
                        standard->spread.log() - std::log(2 * std::numbers::pi) / 2;
  EXPECT_NEAR(exact.independent, normal.sum(1).mean().item<double>(), 1e-9);
  const Likelihood annealed = likelihood(
      model, rows, LikelihoodOptions().method(Method::Ais).ais(AisOptions().temperatures(200)));
  for (const LogPartition& found : {annealed.log_z, annealed.reverse_log_z.value()}) {
    EXPECT_NEAR(found.value, exact.log_z.value, 5 * found.error);
    EXPECT_LT(found.error, 0.05);
  }
}

TEST_P(GaussianModel, SamplesItsMixtureAlsoAsTorchScript) {
  const Folder folder;
  save(model, folder.path("model.pt"));
  torch::jit::Module script = torch::jit::load(folder.path("model.pt"));
  for (const Tensor& samples :
       {model->sample(kCount, 100), script.run_method("sample", kCount, 100).toTensor()}) {
    for (const Tensor& marks : rows.slice(0, 0, 3).unbind()) {
      EXPECT_TRUE(has_frequencies(samples.lt(marks).mean(0, false, torch::kDouble),
                                  mixture.share_below(marks).detach(), kCount));
    }
  }
}

TEST_P(GaussianModel, SumsOverGapsAndFillsThem) {
  constexpr int64_t kCopies = 100;
  const Tensor row = rows.slice(0, 0, 1).index_fill(1, torch::tensor({0, 2}), NAN);
  const auto expect_mean = [](const Tensor& draws, const Tensor& expected) {
    EXPECT_NEAR(draws.mean().item<double>(), expected.item<double>(),
                5 * draws.std().item<double>() / std::sqrt(kCopies) + 0.01);
  };
  expect_mean(likelihood(model, row.expand({kCopies, -1})).rows, mixture.log_density(row));
  const Tensor filled = complete(model, row.expand({kCopies, -1}));
  EXPECT_TRUE(filled.select(1, 1).eq(row[0][1]).all().item<bool>());
  expect_mean(filled.select(1, 2), mixture.log_joint(row).softmax(1).mm(mixture.means)[0][2]);
}

TEST_P(GaussianModel, IsSavedScriptedAndUnrolled) {
  rows[1][2].fill_(NAN);
  const Tensor top = model(rows);
  Classifier classifier(model, 2);
  EXPECT_TRUE(is_close(classifier->mean_field(rows).back(), top, 1e-12));
  const Folder folder;
  save(classifier, folder.path("classifier.pt"));
  EXPECT_TRUE(is_close(torch::jit::load(folder.path("classifier.pt")).forward({rows}).toTensor(),
                       load_classifier(folder.path("classifier.pt"))(rows), 1e-12));
  save(model, folder.path("model.pt"));
  EXPECT_TRUE(load(folder.path("model.pt"))(rows).equal(top));
  torch::jit::Module script = torch::jit::load(folder.path("model.pt"));
  EXPECT_TRUE(is_close(script.forward({rows}).toTensor(), top, 1e-12));
  EXPECT_TRUE(
      is_close(script.run_method("reconstruct", rows).toTensor(), model->reconstruct(rows), 1e-9));
}

// With one hidden layer mean-field is exact, and the model's side of this gradient is 0.
TEST(GaussianUnits, HaveTheGradientOfTheirNoise) {
  const DBM model = random_gaussian_model({3, 4});
  const Tensor rows = model->sample(50, 10) * 1.1;
  Mixture(model).log_density(rows).mean().backward();
  const torch::NoGradGuard no_grad;
  const Tensors data{inference_input(*model, rows), model->mean_field(rows)[0]};
  const std::vector<Gradient> found = gradients(model, data, data);
  const Tensor& log_noise = model->layers[0]->standard->log_noise;
  const auto own = std::ranges::find_if(
      found, [&](const Gradient& one) { return one.parameter.is_same(log_noise); });
  ASSERT_NE(own, found.end());
  EXPECT_TRUE(is_close(own->ascent, log_noise.grad(), 1e-8));
}

TEST(GaussianUnits, AreNotThrownByRareValues) {
  const Tensor tied =
      torch::randn({900, 4}).mm(torch::randn({4, 30})) + torch::randn({900, 30}) / 2;
  const DBM model(DBMOptions({60, 300}).gaussian(true));
  Verdict verdict;
  Trainer(model, TrainOptions().epochs(100).gibbs_steps(2).on_verdict([&](const Verdict& found) {
    verdict = found;
  })).fit(torch::cat({tied, torch::eye(900, 30)}, 1));
  EXPECT_EQ(verdict.setbacks, 0);
}

TEST(GaussianUnits, LearnTheSameInAnyUnitOfMeasureAndStayFiniteOnAConstant) {
  const Tensor tied = torch::randn({500, 1}) + torch::randn({500, 3}) / 2;
  const Tensor rows = torch::cat({tied, torch::full({500, 1}, 7.0)}, 1).to(torch::kDouble);
  DBM start(DBMOptions({4, 8}).gaussian(true));
  start->to(torch::kDouble);
  const auto learned = [&](const Tensor& data) {
    DBM model = std::dynamic_pointer_cast<DBMImpl>(start->clone());
    Trainer(model, TrainOptions().epochs(300).gibbs_steps(3).tuning(false),
            at::detail::createCPUGenerator(test_seed()))
        .fit(data);
    return likelihood(model, data);
  };
  const Likelihood plain = learned(rows);
  // The truth leads independent normals by log(1.25³ / (0.25² · 3.25)) / 2, or 1.13 nats.
  EXPECT_GT(plain.log_likelihood, plain.independent + 0.5);
  EXPECT_LT(plain.log_likelihood, plain.independent + 1.5);
  const Tensor factors = torch::tensor({1024.0, 1.0, 1.0 / 64, 1.0}, torch::kDouble);
  EXPECT_NEAR(learned(rows * factors).log_likelihood, plain.log_likelihood - std::log(16), 1e-6);
}

}  // namespace
}  // namespace bndbm::testing
