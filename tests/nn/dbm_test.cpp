#include <thread>

#include "tests/support/support.h"

namespace bndbm::testing {
namespace {

TEST(Dbm, NamesItsTensorsAndPrintsLikeItsConstructor) {
  DBM model(DBMOptions({6, 4, 2}));
  EXPECT_THAT(
      model->named_parameters().keys(),
      ::testing::ElementsAre("visible.bias", "hidden1.weight", "hidden1.bias", "hidden2.weight",
                             "hidden2.bias", "hidden2.norm.scale", "hidden2.norm.shift"));
  EXPECT_THAT(c10::str(model), HasSubstr("bndbm::DBM(sizes=[6, 4, 2], kind=bndbm, recipe=stable"));
  EXPECT_THAT(c10::str(model), HasSubstr("(hidden2): bndbm::Layer(inputs=4, units=2)"));
}

TEST(Dbm, ClonesAreEqualAndIndependent) {
  for (const Recipe recipe : {Recipe::Stable, Recipe::Paper}) {
    DBM model = trained_model(DBMOptions({9, 5, 3}).recipe(recipe));
    DBM copy(std::dynamic_pointer_cast<DBMImpl>(model->clone()));
    const Tensor rows = bars_and_stripes(3);
    const Tensor before = model->forward(rows);
    EXPECT_TRUE(same_tensors(*copy, *model));
    EXPECT_TRUE(copy->forward(rows).equal(before));
    Trainer(copy).step(rows);
    copy->eval();
    EXPECT_FALSE(copy->forward(rows).equal(before));
    EXPECT_TRUE(model->forward(rows).equal(before));
  }
}

TEST(Dbm, MovesBetweenDtypesAndDevices) {
  DBM model = trained_model(DBMOptions({9, 5, 3}));
  const Tensor rows = bars_and_stripes(3);
  const Tensor single = model->forward(rows);
  model->to(test_device(), torch::kDouble);
  EXPECT_EQ(model->forward(rows).scalar_type(), torch::kDouble);
  EXPECT_TRUE(is_close(model->forward(rows), single, 1e-5));
}

TEST(Dbm, SurvivesLibTorchsOwnSerialization) {
  for (const Recipe recipe : {Recipe::Stable, Recipe::Paper}) {
    const auto options = DBMOptions({9, 5, 3}).recipe(recipe);
    DBM model = trained_model(options);
    std::stringstream stream;
    torch::save(model, stream);
    DBM loaded(options);
    torch::load(loaded, stream);
    loaded->eval();
    EXPECT_TRUE(loaded->forward(bars_and_stripes(3)).equal(model->forward(bars_and_stripes(3))));
  }
}

TEST(Dbm, WorksInsideASequential) {
  DBM model = trained_model(DBMOptions({9, 5, 3}));
  Layer layer(LayerOptions(3, 4).normalization(NormalizationOptions(4)));
  torch::nn::Sequential network(model, layer, Normalization(NormalizationOptions(4)));
  const Tensor output = network->forward(bars_and_stripes(3));
  EXPECT_TRUE(
      is_close(output, (model->forward(bars_and_stripes(3)).mm(layer->weight)).sigmoid(), 1e-4));
  output.sum().backward();
  EXPECT_GT(layer->weight.grad().abs().sum().item<double>(), 0);
}

TEST(Dbm, ARowsFeaturesDoNotDependOnItsBatch) {
  const Tensor rows = torch::cat({random_bits({1000, 9}), torch::rand({700, 9})});
  for (const Recipe recipe : {Recipe::Stable, Recipe::Exact, Recipe::Paper}) {
    DBM model = trained_model(DBMOptions({9, 5, 3}).recipe(recipe));
    const Tensor together = model->forward(rows);
    for (const int64_t row : {0, 999, 1699}) {
      EXPECT_TRUE(is_close(model->forward(rows.slice(0, row, row + 1))[0], together[row], 1e-5));
    }
    EXPECT_EQ(model->forward(rows.slice(0, 0, 0)).sizes(), at::IntArrayRef({0, 3}));
  }
}

TEST(Dbm, ThreadsShareOneModel) {
  DBM model = trained_model(DBMOptions({9, 50, 30}));
  const Tensor rows = random_bits({4, 300, 9});
  Tensors results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int index = 0; index < 4; ++index) {
      threads.emplace_back([&, index] {
        for (int repeat = 0; repeat < 10; ++repeat) {
          results[index] = model->forward(rows[index]);
        }
      });
    }
  }
  for (int index = 0; index < 4; ++index) {
    EXPECT_TRUE(results[index].equal(model->forward(rows[index])));
  }
}

TEST(Dbm, ThresholdsOnlyWhenAsked) {
  const Tensor grey = torch::rand({5, 3, 3});
  DBM model = trained_model(DBMOptions({9, 5}));
  const Tensor of_cut = model->forward(grey > 0.5);
  EXPECT_FALSE(is_close(model->forward(grey), of_cut, 1e-3));
  model->options.binarize(Binarize::Threshold);
  EXPECT_TRUE(model->forward(grey).equal(of_cut));
}

TEST(Dbm, NamesTheCauseOfBadInput) {
  DBM model(DBMOptions({4, 2}));
  const auto message = [&](const Tensor& rows) { return error_of([&] { model->forward(rows); }); };
  const auto with = [](double value) { return torch::zeros({3, 4}).index_put_({1, 2}, value); };
  EXPECT_THAT(message(torch::zeros({3, 5})), HasSubstr("takes 4 columns, but the data has 5"));
  EXPECT_THAT(message(torch::zeros({4})), HasSubstr("single row as [1, 4]"));
  EXPECT_THAT(message(with(255)), HasSubstr("row 2, column 3 is 255"));
  EXPECT_THAT(message(with(255)), HasSubstr("--scale 255"));
  EXPECT_THAT(message(with(-1)), HasSubstr("row 2, column 3 is -1"));
  EXPECT_THAT(message(with(NAN)), HasSubstr("row 2, column 3 is missing or NaN"));
}

TEST(Dbm, RefusesAbsurdOptions) {
  const auto message = [](const DBMOptions& options) {
    return error_of([&] { DBM model(options); });
  };
  EXPECT_THAT(message(DBMOptions({4})), HasSubstr("at least one hidden size"));
  EXPECT_THAT(message(DBMOptions({4, 0})), HasSubstr("all above 0"));
  EXPECT_THAT(message(DBMOptions({4, 2}).normalized(std::vector<int64_t>{2})),
              HasSubstr("cannot normalize layer 2"));
  EXPECT_THAT(message(DBMOptions({4, 2}).mean_field_steps(0)), HasSubstr("mean-field step"));
}

TEST(Dbm, AFewRowsGetTheValuesThatTheyHaveAmongMany) {
  for (const Kind kind : {Kind::BatchNormalized, Kind::Centered, Kind::Plain}) {
    DBM model = random_model({9, 70, 11, 5}, kind);
    model->to(torch::kFloat);
    const Tensor rows = torch::rand({20, 9});
    for (int round = 0; round < 2; ++round) {
      const Tensor all = torch::cat(model->mean_field(rows), 1);
      for (const int64_t count : {0, 1, 4}) {
        EXPECT_TRUE(is_close(torch::cat(model->mean_field(rows.slice(0, 0, count)), 1),
                             all.slice(0, 0, count), 1e-4));
      }
      // No version counter sees this change.
      model->layers[2]->weight.data().mul_(-0.5);
    }
  }
}

// The model as it is could magnify an error too much, so it is left exact. With weaker weights
// between its hidden layers, rows are rounded.
TEST(Dbm, NarrowFeaturesOfThePretrainedModelStayWithinAHundredth) {
  const DBM model = load(BNDBM_TESTS "/../examples/pretrained/fashion-mnist.pt");
  const Tensor rows = model->sample_probabilities(3000, 20);
  EXPECT_TRUE(features(narrowed(model), rows, "all").equal(features(model, rows, "all")));
  model->layers[2]->norm->scale.data().mul_(0.8);
  const Tensor exact = features(model, rows, "all");
  const Tensor narrow = features(narrowed(model), rows, "all");
  EXPECT_TRUE(is_close(narrow, exact, 0.01));
  EXPECT_LT(narrow.eq(exact).all(1).sum().item<int>(), 2700) << "the guard has taken nearly all";
  EXPECT_FALSE(model->options.narrow());
}

TEST(Dbm, ThePaperRecipeUsesEachStepsStatistics) {
  DBM model =
      trained_model(DBMOptions({9, 5, 3}).recipe(Recipe::Paper).mean_field_steps(3).weight_std(1),
                    TrainOptions().gibbs_steps(4));
  const Layer& lower = model->layers[1];
  const Layer& upper = model->layers[2];
  ASSERT_EQ(upper->norm->running_mean.size(0), 4);
  const Tensor rows = bars_and_stripes(3, 7);
  Tensor top = torch::full({98, 3}, 0.5);
  for (int step = 0; step < 3; ++step) {
    const Tensor middle =
        (rows.mm(lower->weight) + top.mm(upper->weight.t()) + lower->bias).sigmoid();
    const Tensor signal = middle.mm(upper->weight) + upper->bias;
    EXPECT_TRUE(is_close(upper->norm->running_mean[step], signal.mean(0), 1e-5));
    EXPECT_TRUE(is_close(upper->norm->running_var[step], signal.var(0), 1e-5));
    top = torch::batch_norm(signal, upper->norm->scale, {}, {}, {}, true, 0, 1e-5, false).sigmoid();
  }
  EXPECT_TRUE(is_close(model->forward(rows), top, 0.01)) << "unbiased variances differ by 1%";
  model->train();
  EXPECT_TRUE(is_close(model->forward(rows), top, 1e-5));
  EXPECT_THAT(error_of([&] { (void)model->energy_parameters(); }), HasSubstr("no single energy"));
}

}  // namespace
}  // namespace bndbm::testing
