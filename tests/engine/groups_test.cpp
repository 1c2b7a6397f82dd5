// Small models of softmax groups and Bernoulli units, against enumeration.
#include <torch/script.h>

#include "src/engine/gaps.h"
#include "src/engine/tempering.h"
#include "src/nn/fold.h"
#include "tests/support/oracle.h"

namespace bndbm::testing {
namespace {

const std::vector<int64_t> kGroups{3, 1, 2};

// Of all patterns of bits, only those with one unit of each softmax group on are states.
struct MixedEnumeration : Enumeration {
  explicit MixedEnumeration(const DBM& model) : Enumeration(model) {
    const Tensors groups = states[0].split_with_sizes(kGroups, 1);
    const Tensor is_state = groups[0].sum(1).eq(1) & groups[2].sum(1).eq(1);
    const Tensor mass = probability.dot(is_state.to(torch::kDouble));
    probability = probability * is_state / mass;
    log_z += mass.log().item<double>();
    visible = states[0].index({is_state}).slice(0, 0, 12);
  }

  // [rows, joint states]: each one's probability if it agrees with the row, and else 0.
  [[nodiscard]] Tensor agreeing(const Tensor& rows) const {
    return (rows.unsqueeze(1).eq(states[0]) | rows.unsqueeze(1).isnan()).all(2) * probability;
  }

  Tensor visible;
};

class MixedModel : public ::testing::TestWithParam<std::vector<int64_t>> {
 protected:
  static DBM make() {
    DBM model(DBMOptions(GetParam()).groups(kGroups).binarize(Binarize::None));
    model->to(torch::kDouble);
    for (const Tensor& parameter : model->parameters()) {
      parameter.detach().uniform_(-1.5, 1.5);
    }
    return model;
  }

  // Each of the 12 rows with the groups missing that the bits of `which` name.
  [[nodiscard]] Tensor with_gaps(int64_t which) const {
    const Tensor missing =
        (torch::tensor({1, 2, 4}) & which).gt(0).repeat_interleave(torch::tensor(kGroups));
    return all.visible.masked_fill(missing, NAN);
  }

  static constexpr int64_t kCount = 20000;
  DBM model = make();
  MixedEnumeration all{model};
  Tensor marginal = all.log_likelihood(all.visible);
};
INSTANTIATE_TEST_SUITE_P(Depths, MixedModel,
                         ::testing::Values(std::vector<int64_t>{6, 4},
                                           std::vector<int64_t>{6, 2, 2},
                                           std::vector<int64_t>{6, 2, 1, 2}));

TEST_P(MixedModel, HasTheLikelihoodOfEnumeration) {
  const Likelihood exact = likelihood(model, all.visible);
  EXPECT_NEAR(exact.log_z.value, all.log_z, 1e-10);
  EXPECT_TRUE(is_close(exact.rows, marginal, 1e-10));
  EXPECT_LE(exact.bound, exact.log_likelihood + 1e-10);
  const Likelihood annealed =
      likelihood(model, all.visible,
                 LikelihoodOptions().method(Method::Ais).ais(AisOptions().temperatures(100)));
  for (const LogPartition& found : {annealed.log_z, annealed.reverse_log_z.value()}) {
    EXPECT_NEAR(found.value, all.log_z, 5 * found.error);
    EXPECT_LT(found.error, 0.03);
  }
}

TEST_P(MixedModel, SumsOutOneGapExactlyAndSeveralByChains) {
  const Tensor one_gap = torch::cat({with_gaps(0), with_gaps(1), with_gaps(2), with_gaps(4)});
  const Likelihood exact = likelihood(model, one_gap);
  EXPECT_TRUE(exact.hidden_sum_is_exact);
  EXPECT_TRUE(is_close(exact.rows, all.agreeing(one_gap).sum(1).log(), 1e-10));
  EXPECT_LE(exact.bound, exact.log_likelihood + 1e-10);
  // The control of a new model is uniform over 3 x 2 x 2 states.
  EXPECT_NEAR(likelihood(model, with_gaps(1)).independent, -std::log(4), 1e-6);

  const Tensor several = torch::cat({with_gaps(3), with_gaps(5), with_gaps(7)}).repeat({20, 1});
  const Likelihood chained = likelihood(model, several);
  const Tensor errors = chained.rows - all.agreeing(several).sum(1).log();
  EXPECT_FALSE(chained.hidden_sum_is_exact);
  EXPECT_LT(errors.std().item<double>(), 0.1);
  // Choosing the state whose estimate is highest makes that estimate a little too high.
  EXPECT_NEAR(errors.mean().item<double>(), 0, errors.std().item<double>());
}

TEST_P(MixedModel, FillsAndDrawsGapsByTheirConditionals) {
  for (const auto dtype : {torch::kDouble, torch::kFloat}) {
    model->to(dtype);
    for (const int64_t which : {1, 3, 6}) {
      const Tensor row = with_gaps(which).slice(0, 7, 8);
      const Tensor chances = all.agreeing(row)[0] / all.agreeing(row).sum();
      const Tensor filled =
          complete(model, row.expand({400, -1}), CompleteOptions().steps(200)).to(torch::kDouble);
      EXPECT_TRUE(
          ((filled.mean(0) - chances.matmul(all.states[0])).abs() <= 5 * filled.std(0) / 20 + 1e-6)
              .all()
              .item<bool>());
      const Tensor drawn = complete(model, row, CompleteOptions().steps(80).draws(4000));
      EXPECT_TRUE(has_frequencies(all.frequencies({drawn}).slice(0, 0, 64),
                                  chances.view({-1, 64}).sum(0), 4000));
    }
  }
}

TEST_P(MixedModel, SamplesItsDistributionByEveryKernel) {
  const torch::NoGradGuard no_grad;
  const RandomKey key = RandomKey::from({});
  const auto expect_joint = [&](const Tensors& states) {
    const Tensors on_host = c10::fmap(states, [](const Tensor& layer) { return layer.cpu(); });
    EXPECT_TRUE(has_frequencies(all.frequencies(on_host), all.probability, states[0].size(0)));
  };
  model->to(test_device());
  for (const auto& [dtype, narrow] :
       {std::pair(torch::kDouble, false), {torch::kFloat, false}, {torch::kFloat, true}}) {
    const engine::Machine machine = fold(*model).to(dtype);
    const auto sweep = [&, narrow = narrow](const Tensors& some, RandomKey own) {
      return engine::Sweep(machine, some, {.rounding = engine::narrow_if(narrow)})
          .gibbs(60, own)
          .states();
    };
    expect_joint(in_shards(machine.initial_states(kCount, key.fork(0)), key.fork(1), sweep));
  }
  const engine::Machine machine = fold(*model);
  expect_joint(c10::fmap(parallel_tempering(machine, machine.initial_states(kCount, key.fork(0)), 2,
                                            40, 0, key.fork(2)),
                         [](const Tensor& both) { return both.slice(0, 0, kCount / 2); }));
}

TEST_P(MixedModel, HasTheGradientOfItsLikelihood) {
  const auto draws = [&](const Tensor& chances) {
    const Tensor numbers = chances.multinomial(500, /*replacement=*/true);
    return c10::fmap(all.states, [&](const Tensor& one) { return one.index_select(0, numbers); });
  };
  const Tensors data = draws(all.agreeing(with_gaps(3))[0]);
  const Tensors chains = draws(all.probability);
  model->options.recipe(Recipe::Exact).kind(Kind::Centered);
  (oracle_energy(model, chains).mean() - oracle_energy(model, data).mean()).backward();
  for (const auto& [parameter, ascent] : gradients(model, data, chains)) {
    EXPECT_TRUE(is_close(ascent, parameter.grad(), 1e-12));
  }
}

TEST_P(MixedModel, TrainsOnGapsThatFollowTheirConditionals) {
  const torch::NoGradGuard no_grad;
  const Tensor row = with_gaps(5).slice(0, 3, 4);
  const Tensor chances = all.agreeing(row)[0] / all.agreeing(row).sum();
  const Tensor drawn = infer_with_draws(fold(*model), row.expand({kCount, -1}), 40,
                                        /*narrow=*/false, RandomKey::from({}))[0];
  EXPECT_TRUE(has_frequencies(all.frequencies({drawn}).slice(0, 0, 64),
                              chances.view({-1, 64}).sum(0), kCount));
}

TEST_P(MixedModel, IsSavedScriptedAndUnrolledWithItsGaps) {
  const Tensor rows = torch::cat({with_gaps(0), with_gaps(1), with_gaps(6)});
  const Tensor top = model(rows);
  EXPECT_TRUE(is_close(model(rows.slice(0, 0, 12)), top.slice(0, 0, 12), 1e-12));
  Classifier classifier(model, 2);
  EXPECT_TRUE(is_close(classifier->mean_field(rows).back(), top, 1e-12));
  classifier(rows).sum().backward();
  EXPECT_TRUE(classifier->hidden[0]->weight.grad().isfinite().all().item<bool>());
  const Folder folder;
  save(classifier, folder.path("classifier.pt"));
  EXPECT_TRUE(is_close(torch::jit::load(folder.path("classifier.pt")).forward({rows}).toTensor(),
                       classifier(rows), 1e-12));
  save(model, folder.path("model.pt"));
  EXPECT_TRUE(load(folder.path("model.pt"))(rows).equal(top));
  torch::jit::Module script = torch::jit::load(folder.path("model.pt"));
  EXPECT_TRUE(is_close(script.forward({rows}).toTensor(), top, 1e-12));
  EXPECT_TRUE(
      is_close(script.run_method("reconstruct", rows).toTensor(), model->reconstruct(rows), 1e-12));
  for (const Tensor& samples :
       {script.run_method("sample", kCount, 60).toTensor(), model->sample(kCount, 120)}) {
    EXPECT_TRUE(has_frequencies(all.frequencies({samples}).slice(0, 0, 64),
                                all.probability.view({-1, 64}).sum(0), kCount));
  }
}

TEST(Groups, ThatDoNotFitAreRefused) {
  EXPECT_THAT(error_of([] { DBM model(DBMOptions({5, 2}).groups({2, 2})); }),
              HasSubstr("add up to 5"));
  DBM model(DBMOptions({4, 2}).groups({3, 1}));
  for (const float second : {1.0F, NAN}) {
    EXPECT_THAT(error_of([&] { model(torch::tensor({{1.0F, second, 0.0F, 0.0F}})); }),
                HasSubstr("row 1, group 1 does not add up to 1"));
  }
  EXPECT_THAT(error_of([] { (void)Rows::of_states(torch::tensor({{4, 1}}), {3, 1}); }),
              HasSubstr("states from 1"));
}

// With small weights, log p(v) is nearly quadratic, and a double substitution shows each coupling.
TEST(Couplings, AreTheScoresSecondDifferences) {
  constexpr int64_t kPlaces = 4;
  Schema schema{.alphabet = "-AC"};
  schema.types.assign(kPlaces, {ColumnKind::Category, {"-", "A", "C"}});
  for (const std::vector<int64_t>& sizes : {std::vector<int64_t>{12, 5}, {12, 5, 2}}) {
    const DBM model(
        DBMOptions(sizes).kind(Kind::Plain).groups({3, 3, 3, 3}).schema(schema).weight_std(0.01));
    model.ptr()->to(torch::kDouble);
    if (sizes.size() > 2) {
      model->layers[2]->weight.detach().normal_();
    }
    const auto score = [&](const Tensor& states) {
      return likelihood(model, Rows::of_states(states, {3, 3, 3, 3})).rows;
    };
    const Tensor strengths = torch::zeros({kPlaces, kPlaces}, torch::kDouble);
    for (const Tensor& pair : (1 - torch::eye(kPlaces)).nonzero().unbind()) {
      const Tensor four = torch::full({4, kPlaces}, 2)
                              .index_copy(1, pair, torch::tensor({{2, 2}, {2, 3}, {3, 2}, {3, 3}}));
      // In the zero-sum gauge, two letters' couplings are plus and minus a quarter of this.
      strengths.index_put_(
          {pair[0], pair[1]},
          score(four).dot(torch::tensor({1.0, -1.0, -1.0, 1.0}, torch::kDouble)).abs() / 2);
    }
    const Tensor means = strengths.sum(0) / (kPlaces - 1);
    const Tensor expected =
        (strengths - torch::outer(means, means) / means.mean()).fill_diagonal_(0);
    EXPECT_TRUE(is_close(couplings(model), expected, 0.1 * strengths.max().item<double>()));
  }
}

}  // namespace
}  // namespace bndbm::testing
