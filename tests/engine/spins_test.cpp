// A second kind of unit, which the library knows only through this file. All that a model does must
// work with it.
#include <torch/script.h>

#include "src/engine/partition.h"
#include "src/engine/tempering.h"
#include "src/nn/fold.h"
#include "tests/support/oracle.h"

namespace bndbm::testing {
namespace {

class Spins final : public engine::Units {
 public:
  Tensor mean(const Tensor& signal) const override { return signal.tanh(); }
  Tensor signal_for(const Tensor& mean) const override { return mean.atanh(); }

  Tensor draw_at(const Tensor& mean, RandomKey key) const override {
    return 2 * ops::draw((mean + 1) / 2, key) - 1;
  }

  Tensor log_normalizer(const Tensor& signal) const override {
    return signal.logaddexp(-signal).sum(1, false, torch::kDouble);
  }

  Tensor entropy(const Tensor& mean) const override {
    return (torch::special::entr((1 + mean) / 2) + torch::special::entr((1 - mean) / 2)).sum(1);
  }

  double count_states(int64_t size) const override { return std::exp2(size); }

  Tensor states_of(const Tensor& numbers, int64_t size) const override {
    return 2 * (numbers.unsqueeze(1).bitwise_right_shift(torch::arange(size)) & 1) - 1;
  }

  ValueRange range() const override { return {-1, 1}; }
  Script script() const override { return {"t.tanh()", "2 * torch.bernoulli((m + 1) / 2) - 1"}; }
};

const bool kHasSpins = engine::register_units("spin", std::make_shared<Spins>());

// Every joint state, from the model's own tensors. The visible layer is of spins.
struct SpinEnumeration : Enumeration {
  explicit SpinEnumeration(const DBM& model) : Enumeration(model) {
    const torch::NoGradGuard no_grad;
    for (size_t layer = 0; layer < states.size(); ++layer) {
      const bool is_spin = model->options.unit_kinds()[layer] == "spin";
      states[layer] = is_spin ? 2 * states[layer] - 1 : states[layer];
    }
    const Tensor energies = oracle_energy(model, states);
    const Tensor origin = oracle_energy(
        model, c10::fmap(states, [](const Tensor& all) { return torch::zeros_like(all); }));
    probability = (-energies).softmax(0);
    log_z = (origin - energies).logsumexp(0).item<double>();
  }

  [[nodiscard]] Tensor frequencies_of(const Tensors& layers) const {
    return frequencies(c10::fmap(layers, [](const Tensor& layer) { return layer > 0; }));
  }
};

class SpinModel : public ::testing::TestWithParam<std::vector<std::string>> {
 protected:
  static DBMOptions options(std::vector<int64_t> sizes) {
    sizes.resize(GetParam().size());
    return DBMOptions(sizes).unit_kinds(GetParam()).binarize(Binarize::None);
  }

  static DBM make() {
    DBM model(options({3, 3, 2, 2}));
    model->to(torch::kDouble);
    for (const Tensor& parameter : model->parameters()) {
      parameter.detach().uniform_(-0.8, 0.8);
    }
    return model;
  }

  static constexpr int64_t kCount = 20000;
  DBM model = make();
  SpinEnumeration all{model};
  Tensor visible = all.states[0].slice(0, 0, 8);
  Tensor marginal = all.log_likelihood(visible > 0);
};
INSTANTIATE_TEST_SUITE_P(Kinds, SpinModel,
                         ::testing::Values(std::vector<std::string>{"spin", "spin"},
                                           std::vector<std::string>{"spin", "bernoulli", "spin"},
                                           std::vector<std::string>(4, "spin")));

TEST_P(SpinModel, HasTheLikelihoodOfEnumeration) {
  ASSERT_TRUE(kHasSpins);
  const Likelihood exact = likelihood(model, visible);
  EXPECT_NEAR(exact.log_z.value, all.log_z, 1e-10);
  EXPECT_NEAR(exact.log_likelihood, marginal.mean().item<double>(), 1e-10);
  EXPECT_LE(exact.bound, exact.log_likelihood + 1e-10);
  EXPECT_GT(exact.bound, exact.log_likelihood - (GetParam().size() == 2 ? 1e-10 : 0.5));
  const Likelihood annealed = likelihood(
      model, visible, LikelihoodOptions().method(Method::Ais).ais(AisOptions().temperatures(100)));
  for (const LogPartition& found : {annealed.log_z, annealed.reverse_log_z.value()}) {
    EXPECT_NEAR(found.value, all.log_z, 5 * found.error);
    EXPECT_LT(found.error, 0.02);
  }
}

TEST_P(SpinModel, SamplesItsDistributionFreeClampedAndTempered) {
  const torch::NoGradGuard no_grad;
  const engine::Machine machine = fold(*model);
  const RandomKey key = RandomKey::from({});
  const Tensors start = machine.initial_states(kCount, key.fork(0));
  const auto expect_joint = [&](const Tensors& states, const Tensor& chances) {
    EXPECT_TRUE(
        has_frequencies(all.frequencies_of(states), chances / chances.sum(), states[0].size(0)));
  };
  expect_joint(engine::Sweep(machine, start).gibbs(60, key.fork(1)).states(), all.probability);
  expect_joint(c10::fmap(parallel_tempering(machine, start, 2, 40, 0, key.fork(2)),
                         [](const Tensor& both) { return both.slice(0, 0, kCount / 2); }),
               all.probability);
  start[0].select(1, 0).fill_(-1);
  engine::Sweep clamped(machine, start, {{.masks = {torch::tensor({true, false, false})}}});
  expect_joint(clamped.gibbs(60, key.fork(3)).states(),
               all.probability * (all.states[0].select(1, 0) < 0));
}

TEST_P(SpinModel, HasTheGradientOfItsLikelihood) {
  const auto draws = [&](const Tensor& chances) {
    const Tensor numbers = chances.multinomial(kCount, /*replacement=*/true);
    return c10::fmap(all.states, [&](const Tensor& one) { return one.index_select(0, numbers); });
  };
  const Tensors data = draws(all.probability * (all.states[0].sum(1) > 0));
  const Tensors chains = draws(all.probability);
  (oracle_energy(model, chains).mean() - oracle_energy(model, data).mean()).backward();
  const Tensor& weight = model->layers[1]->weight;
  const Gradient found = gradients(model, data, chains).at(1);
  EXPECT_TRUE(found.parameter.is_same(weight));
  EXPECT_TRUE(is_close(found.ascent, weight.grad(), 1e-12));
}

TEST_P(SpinModel, LearnsAndFillsGaps) {
  const Tensor rows = (2 * random_bits({200, 1}) - 1).expand({200, 4});
  const DBM learner(options({4, 3, 2, 2}));
  Trainer(learner, TrainOptions().epochs(200).gibbs_steps(2).pretrain_epochs(5)).fit(rows);
  // Independent spins agree one time in eight. How the two modes share their mass is luck, since
  // the chains seldom cross between them; the gaps show that both were learned.
  const Tensor agreeing = torch::arange(2).unsqueeze(1).expand({2, 4}) > 0;
  EXPECT_GT(SpinEnumeration(learner).log_likelihood(agreeing).exp().sum().item<double>(), 0.5);
  EXPECT_TRUE(complete(learner, rows.index_fill(1, torch::arange(1), NAN)).sign().equal(rows));
  EXPECT_THAT(error_of([&] { Trainer(learner).fit(2 * rows); }), HasSubstr("lie in [-1, 1]"));
}

TEST_P(SpinModel, IsSavedScriptedAndUnrolled) {
  const Tensors values = model->mean_field(visible);
  Classifier classifier(model, 2);
  EXPECT_TRUE(is_close(classifier->mean_field(visible).back(), values.back(), 1e-12));
  const Folder folder;
  save(classifier, folder.path("classifier.pt"));
  EXPECT_TRUE(is_close(torch::jit::load(folder.path("classifier.pt")).forward({visible}).toTensor(),
                       classifier(visible), 1e-12));
  save(model, folder.path("model.pt"));
  EXPECT_TRUE(load(folder.path("model.pt"))(visible).equal(values.back()));
  torch::jit::Module script = torch::jit::load(folder.path("model.pt"));
  EXPECT_TRUE(is_close(script.forward({visible}).toTensor(), values.back(), 1e-12));
  for (const Tensor& samples :
       {script.run_method("sample", kCount, 60).toTensor(), model->sample(kCount, 60)}) {
    EXPECT_TRUE(samples.abs().eq(1).all().item<bool>());
    EXPECT_TRUE(
        has_frequencies(all.frequencies_of({samples}).slice(0, 0, 8), marginal.exp(), kCount));
  }
}

TEST(Units, OfAnUnknownKindAreRefused) {
  EXPECT_THAT(error_of([] { DBM model(DBMOptions({2, 2}).unit_kinds({"bernoulli", "dice"})); }),
              HasSubstr("no units of the kind 'dice'"));
}

}  // namespace
}  // namespace bndbm::testing
