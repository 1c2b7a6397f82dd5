#include <numbers>

#include "tests/support/oracle.h"
#include "torch_ops/learning.h"

namespace bndbm::testing {
namespace {

constexpr double kIndependentScore = -9 * std::numbers::ln2;

// The exact mean log-likelihood of bars and stripes. Independent pixels score -6.24, the best
// -2.64.
double score(const DBM& model) {
  return Enumeration(model).log_likelihood(bars_and_stripes(3)).mean().item<double>();
}

DBM twin_of(const DBM& model) { return std::dynamic_pointer_cast<DBMImpl>(model->clone()); }

at::Generator seeded(uint64_t seed) { return at::detail::createCPUGenerator(seed); }

bool is_finite(DBM& model) {
  return torch::nn::utils::parameters_to_vector(model->parameters())
             .isfinite()
             .all()
             .item<bool>() &&
         model->forward(bars_and_stripes(3)).isfinite().all().item<bool>();
}

void expect_learning(const DBMOptions& options, TrainOptions training,
                     torch::Dtype dtype = torch::kFloat) {
  DBM model(options);
  model->to(test_device(), dtype);
  // On so few rows, the default penalty can hold the smallest models near independent pixels.
  Trainer(model, training.epochs(1500).weight_decay(0).gibbs_steps(3).mean_field_steps(3))
      .fit(bars_and_stripes(3, 7));
  // Those end near -5.5, and from a poor start at -5.8. Biases alone cannot pass -6.24.
  EXPECT_GT(score(model), kIndependentScore + 0.2) << model;
}

TEST(Training, RaisesTheExactLikelihoodAtEachDepthWithEveryLayerNormalized) {
  for (const auto& sizes : std::vector<std::vector<int64_t>>{{9, 5}, {9, 5, 2}, {9, 5, 2, 2}}) {
    std::vector<int64_t> all(sizes.size() - 1);
    std::iota(all.begin(), all.end(), 1);
    for (const Recipe recipe : {Recipe::Stable, Recipe::Exact}) {
      expect_learning(
          DBMOptions(sizes).recipe(recipe).normalized(all).learn_shift(true).weight_std(0.5),
          TrainOptions().learning_rate(0.1), torch::kDouble);
    }
  }
}

TEST(Training, RaisesTheExactLikelihoodOfEachKind) {
  for (const Kind kind : {Kind::BatchNormalized, Kind::Centered, Kind::Plain}) {
    expect_learning(DBMOptions({9, 6, 2}).kind(kind),
                    TrainOptions().learning_rate(0.3).momentum(0.5));
  }
}

TEST(Training, RaisesTheExactLikelihoodWithEachNegativePhase) {
  for (const auto phase :
       {NegativePhase::Contrastive, NegativePhase::Probabilities, NegativePhase::Tempering}) {
    expect_learning(DBMOptions({9, 6, 2}).weight_std(0.5),
                    TrainOptions().learning_rate(0.3).negative_phase(phase).temperatures(3));
  }
}

TEST(Training, PretrainingAloneRaisesTheExactLikelihood) {
  const auto training = TrainOptions().epochs(0).pretrain_epochs(1500).learning_rate(0.3);
  for (const Kind kind : {Kind::BatchNormalized, Kind::Centered, Kind::Plain}) {
    EXPECT_GT(score(trained_model(DBMOptions({9, 6, 3}).kind(kind), training)), -5.5);
  }
}

TEST(Training, ThePaperRecipeLearnsToReconstruct) {
  const auto options = DBMOptions({9, 8, 3}).recipe(Recipe::Paper);
  DBM model = trained_model(options, TrainOptions().epochs(1000).gibbs_steps(2).learning_rate(0.3));
  EXPECT_GT(
      reconstruction_error(trained_model(options, TrainOptions().epochs(0)), bars_and_stripes(3)),
      0.2);
  EXPECT_LT(reconstruction_error(model, bars_and_stripes(3)), 0.1);
}

TEST(Training, ReferenceKernelsTrainTheSameModel) {
  const auto train = [] {
    torch::manual_seed(test_seed());
    DBM model(DBMOptions({16, 20, 7}));
    model->to(test_device());
    Trainer(model, TrainOptions().epochs(12).learning_rate(0.1).narrow(false))
        .fit(bars_and_stripes(4, 2));
    return torch::nn::utils::parameters_to_vector(model->parameters());
  };
  const Tensor tuned = train();
  const ops::ReferenceGuard guard;
  EXPECT_TRUE(is_close(tuned, train(), 0.01));
}

TEST(Training, OneSeedGivesOneModelAtAnyThreadCount) {
  const Tensor rows = torch::rand({1100, 400});
  DBM start(DBMOptions({400, 300, 120}));
  const auto train = [&](int threads, uint64_t seed) {
    DBM model = twin_of(start);
    with_threads(threads,
                 [&] { Trainer(model, TrainOptions().epochs(1), seeded(seed)).fit(rows); });
    return model;
  };
  EXPECT_TRUE(same_tensors(*train(1, 5), *train(3, 5)));
  EXPECT_FALSE(same_tensors(*train(1, 5), *train(1, 6)));
}

TEST(Training, StepCutsManyRowsIntoBatches) {
  DBM whole = trained_model(DBMOptions({9, 5, 3}));
  DBM parts = twin_of(whole);
  const Tensor rows = random_bits({1000, 9});
  Trainer(whole, {}, seeded(1)).step(rows);
  Trainer trainer(parts, {}, seeded(1));
  for (const Tensor& batch : rows.split(100)) {
    trainer.step(batch);
  }
  EXPECT_TRUE(same_tensors(*whole, *parts));
}

TEST(Training, UsesEveryRowOfAShortLastBatch) {
  for (const int64_t rows : {11, 13}) {
    // Each row has its own column, whose bias rises only if that row is used.
    DBM model(DBMOptions({rows, 2}).kind(Kind::Plain).weight_std(0));
    model->initialized.fill_(1);
    model->layers[0]->bias.data().fill_(-20);
    Trainer(model,
            TrainOptions().epochs(1).batch_size(10).learning_rate(1).schedule(Schedule::Constant))
        .fit(torch::eye(rows));
    EXPECT_TRUE(is_close(model->layers[0]->bias, torch::full({rows}, -19.9), 1e-4));
  }
}

TEST(Training, OneRowDoesNotWreckTheStatistics) {
  DBM model = trained_model(DBMOptions({9, 30, 3}));
  const Tensor before = model->layers[2]->norm->running_var.clone();
  Trainer(model).step(bars_and_stripes(3).slice(0, 3, 4));
  EXPECT_TRUE(is_close(model->layers[2]->norm->running_var / before, torch::ones({3}), 0.1));
}

TEST(Training, MovingTheOffsetsKeepsTheDistribution) {
  DBM model = random_model({4, 3, 2}, Kind::Centered);
  const Tensor before = Enumeration(model).probability;
  const Tensor offsets = model->layers[1]->mean.clone();
  Trainer(model).step(random_bits({2000, 4}), /*rate_factor=*/0);
  EXPECT_FALSE(is_close(model->layers[1]->mean, offsets, 0.01));
  EXPECT_TRUE(is_close(Enumeration(model).probability, before, 1e-12));
}

TEST(Training, RunningStatisticsReachThoseOfTheSignal) {
  DBM model = random_model({4, 3});
  const Tensor rows = random_bits({100, 4});
  Trainer(model).step(rows.repeat({150, 1}), /*rate_factor=*/0);
  const Layer& layer = model->layers[1];
  const Tensor signal = rows.to(torch::kDouble).mm(layer->weight) + layer->bias;
  EXPECT_TRUE(is_close(layer->norm->running_mean, signal.mean(0), 1e-5));
  EXPECT_TRUE(is_close(layer->norm->running_var, signal.var(0, false), 1e-5));
}

TEST(Training, StaysFiniteOnConstantColumnsZeroWeightsAndOneRow) {
  const Tensor constant = bars_and_stripes(3, 7);
  constant.select(1, 0).zero_();
  constant.select(1, 1).fill_(1);
  for (const Recipe recipe : {Recipe::Stable, Recipe::Exact, Recipe::Paper}) {
    for (const Tensor& rows : {constant, constant.slice(0, 3, 4)}) {
      for (const double spread : {0.0, 0.1}) {
        SCOPED_TRACE(c10::str(static_cast<int>(recipe), " ", rows.size(0), " ", spread));
        DBM model(DBMOptions({9, 5, 3}).recipe(recipe).weight_std(spread));
        EXPECT_EQ(error_of([&] { Trainer(model, TrainOptions().epochs(30)).fit(rows); }),
                  "no error");
        EXPECT_TRUE(is_finite(model));
        EXPECT_TRUE(!model->has_energy() ||
                    std::isfinite(likelihood(model, bars_and_stripes(3)).bound));
      }
    }
  }
}

TEST(Training, SaysWhenItDiverges) {
  for (const double rate : {1e3, 1e30}) {
    for (const Kind kind : {Kind::BatchNormalized, Kind::Plain}) {
      EXPECT_THAT(error_of([&] {
                    trained_model(DBMOptions({9, 5, 3}).kind(kind),
                                  TrainOptions().learning_rate(rate));
                  }),
                  ::testing::ContainsRegex("diverged.*try a learning rate"));
    }
  }
}

TEST(Training, BackwardFeedsATorchOptimizer) {
  DBM model(DBMOptions({9, 6, 2}).weight_std(0.5));
  Trainer trainer(model, TrainOptions().gibbs_steps(3));
  torch::optim::Adam optimizer(model->parameters(), 0.02);
  const Tensor rows = bars_and_stripes(3, 7);
  for (int step = 0; step < 800; ++step) {
    optimizer.zero_grad();
    trainer.backward(rows);
    optimizer.step();
  }
  trainer.finish(rows);
  EXPECT_GT(score(model), -5.5);
}

TEST(Training, MomentumAndDecayMatchLibTorchsSgd) {
  DBM ours = random_model({4, 3}, Kind::Plain);
  DBM theirs = twin_of(ours);
  Trainer direct(ours, TrainOptions().learning_rate(0.1).momentum(0.9).weight_decay(0.05),
                 seeded(1));
  Trainer source(theirs, {}, seeded(1));
  const auto sgd = torch::optim::SGDOptions(0.1).momentum(0.9);
  torch::optim::SGD biases({theirs->layers[0]->bias, theirs->layers[1]->bias}, sgd);
  torch::optim::SGD weights({theirs->layers[1]->weight},
                            torch::optim::SGDOptions(sgd).weight_decay(0.05));
  for (const Tensor& batch : random_bits({50, 4}).split(10)) {
    direct.step(batch);
    theirs->zero_grad();
    source.backward(batch);
    biases.step();
    weights.step();
  }
  EXPECT_TRUE(is_close(Enumeration(ours).probability, Enumeration(theirs).probability, 1e-12));
}

TEST(Training, KeepsUpperLayersAliveAndBoundedOnDataThatDoesNotNeedThem) {
  const Tensor noise = random_bits({500, 40}, 0.25);
  const DBM model(DBMOptions({40, 30, 15, 4}).mean_field_steps(3));
  // Tuning may keep a state from before the layers have learned, or let units that explain nothing
  // die.
  Trainer(model, TrainOptions().gibbs_steps(2).tuning(false)).fit(noise);
  EXPECT_GT(layer_health(model, noise)[1].signal_variance, 1e-3);
  for (const Tensor& weight : model->energy_parameters().weights) {
    EXPECT_THAT(weight.abs().mean().item<double>(),
                ::testing::AllOf(::testing::Gt(0.03), ::testing::Lt(1.5)));
  }
}

TEST(Training, LeavesFixedParametersAlone) {
  DBM model = trained_model(DBMOptions({9, 5, 5}).learn_scale(false));
  EXPECT_TRUE(model->layers[2]->norm->scale.eq(2).all().item<bool>());
  EXPECT_TRUE(model->layers[2]->norm->shift.eq(0).all().item<bool>());
}

TEST(Training, ReportsProgressAlongTheSchedule) {
  const auto rates = [](Schedule schedule) {
    std::vector<double> seen;
    const auto record = [&](const Progress& progress) {
      seen.push_back(progress.learning_rate);
      EXPECT_EQ(progress.step, seen.size());
      EXPECT_EQ(progress.ends_epoch, progress.step == 2 * progress.epoch);
    };
    trained_model(
        DBMOptions({9, 2}),
        TrainOptions().epochs(2).batch_size(50).learning_rate(1).schedule(schedule).on_progress(
            record));
    return torch::tensor(seen);
  };
  EXPECT_TRUE(is_close(rates(Schedule::Linear), torch::tensor({1.0, 0.75, 0.5, 0.25}), 1e-6));
  EXPECT_TRUE(is_close(rates(Schedule::Cosine), torch::tensor({1.0, 0.8536, 0.5, 0.1464}), 1e-4));
  EXPECT_TRUE(is_close(rates(Schedule::Constant), torch::ones({4}), 0));
}

TEST(Training, RefusesAbsurdOptions) {
  const auto message = [](const TrainOptions& options) {
    return error_of([&] { trained_model(DBMOptions({9, 2, 2}).recipe(Recipe::Paper), options); });
  };
  EXPECT_THAT(message(TrainOptions().batch_size(0)), HasSubstr("batch_size of 1 or more"));
  EXPECT_THAT(message(TrainOptions().learning_rate(NAN)), HasSubstr("learning_rate"));
  EXPECT_THAT(message(TrainOptions().momentum(1)), HasSubstr("momentum in [0, 1)"));
  EXPECT_THAT(message(TrainOptions().negative_phase(NegativePhase::Tempering)),
              HasSubstr("needs an energy"));
}

TEST(Orthogonalization, KeepsSingularVectorsAndEvensOutTheirValues) {
  const Tensor tall = torch::randn({40, 6}) * torch::logspace(0, -1.5, 6);
  for (const Tensor& matrix : {tall, tall.t()}) {
    const auto [left, values, right] = torch::linalg_svd(matrix, false);
    const Tensor middle = left.t().mm(ops::orthogonalize(matrix)).mm(right.t());
    EXPECT_TRUE(is_close(middle, middle.diag().diag(), 1e-3));
    EXPECT_TRUE(is_close(middle.diag(), torch::ones({6}), 0.35));
  }
}

}  // namespace
}  // namespace bndbm::testing
