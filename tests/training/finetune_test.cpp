#include <torch/script.h>

#include "tests/support/support.h"

namespace bndbm::testing {
namespace {

TEST(Finetune, LearnsWhatNoLinearModelCan) {
  const Tensor rows = random_bits({400, 9});
  const Tensor labels = rows.select(1, 0).ne(rows.select(1, 4)).to(torch::kLong);
  // Parity starts on a plateau, which dropout's noise lengthens, and about one start in twenty
  // ends with only three of the four cases right. So up to three are tried.
  FinetuneResult result{};
  for (int start = 0; start < 3 && result.valid_accuracy != 100; ++start) {
    Classifier model(trained_model(DBMOptions({9, 30, 12}).mean_field_steps(2)), 2);
    result = finetune(model, rows, labels,
                      FinetuneOptions().epochs(400).patience(400).learning_rate(0.02).dropout(0));
  }
  EXPECT_EQ(result.valid_accuracy, 100);
  EXPECT_NEAR(result.valid_rows.numel(), 40, 1);
  // A line can put three of the four cases on its right side, but no more.
  EXPECT_LT(probe(rows, labels, rows, labels), 75 + 5 * 2.2);
}

TEST(Finetune, StopsEarlyAndKeepsItsBestEpoch) {
  const Tensor rows = torch::rand({200, 9});
  const Tensor noise = torch::randint(3, {200});
  Classifier model(trained_model(DBMOptions({9, 8})), 3);
  std::vector<double> curve;
  const auto watch = [&](const Progress& progress) {
    if (progress.ends_epoch) {
      curve.push_back(progress.valid_accuracy.value());
    }
  };
  const FinetuneResult result = finetune(model, rows, noise,
                                         FinetuneOptions()
                                             .tuning(false)
                                             .epochs(1000)
                                             .patience(5)
                                             .validation(0.3)
                                             .learning_rate(0.05)
                                             .on_progress(watch));
  EXPECT_EQ(result.epochs, result.best_epoch + 5);
  EXPECT_EQ(std::ssize(curve), result.epochs);
  EXPECT_EQ(result.valid_accuracy, std::ranges::max(curve));
  const Tensor right = model(rows).argmax(1).eq(noise).index_select(0, result.valid_rows);
  EXPECT_DOUBLE_EQ(100 * right.mean(torch::kDouble).item<double>(), std::ranges::max(curve));
}

TEST(Finetune, WithFewLabelsIsAsGoodAsAProbeOfTheInputThoughItsLayersAreUseless) {
  const Tensor rows = random_bits({2060, 9});
  const Tensor labels = rows.slice(1, 0, 3).sum(1).gt(1).to(torch::kLong);
  const auto few = [](const Tensor& all) { return all.slice(0, 0, 60); };
  Classifier model(trained_model(DBMOptions({9, 2, 2})), 2);
  const FinetuneResult result =
      finetune(model, few(rows), few(labels), FinetuneOptions().epochs(20).reshape(true));
  EXPECT_EQ(result.best_epoch, 0);
  const Folder folder;
  save(model, folder.path("model.pt"));
  const Tensor logits = torch::jit::load(folder.path("model.pt"))({rows}).toTensor();
  EXPECT_TRUE(is_close(logits, model(rows), 1e-3));
  EXPECT_TRUE(load_classifier(folder.path("model.pt"))(rows).equal(model(rows)));
  EXPECT_GE(100 * logits.argmax(1).eq(labels).mean(torch::kDouble).item<double>(),
            probe(few(rows), few(labels), rows, labels) - 3);
}

TEST(Finetune, FindsARareClassAtLittleCost) {
  // One row in a hundred has more bits on. Yet with eight on, a row is more likely a common one.
  const auto draw = [](int64_t count) {
    const Tensor labels = (torch::arange(count) % 100).eq(0).to(torch::kLong);
    return std::pair((0.45 + 0.35 * labels).unsqueeze(1).expand({-1, 9}).bernoulli(), labels);
  };
  const auto [rows, labels] = draw(10000);
  const auto [test, truth] = draw(30000);
  const auto found = [&](bool balance) {
    Classifier model(trained_model(DBMOptions({9, 4})), 2);
    finetune(model, rows, labels,
             FinetuneOptions().epochs(0).validation(0.3).reshape(true).balance(balance));
    const Tensor counts = confusion_matrix(truth, model(test).argmax(1), 2);
    return std::pair(recalls(counts)[1], counts.trace().item<double>() / 300);
  };
  const auto [recall, accuracy] = found(true);
  const auto [plain_recall, plain_accuracy] = found(false);
  EXPECT_GT(recall, std::max(plain_recall + 10, 25.0));
  EXPECT_GT(accuracy, plain_accuracy - 2);
}

TEST(Finetune, LeavesFrozenLayersAlone) {
  Classifier model(trained_model(DBMOptions({9, 5, 3})), 2);
  model->freeze(1);
  const Tensors before{model->hidden[0]->weight.clone(), model->hidden[1]->weight.clone()};
  finetune(model, torch::rand({20, 9}), torch::arange(20) % 2,
           FinetuneOptions().epochs(3).validation(0));
  EXPECT_TRUE(model->hidden[0]->weight.equal(before[0]));
  EXPECT_FALSE(model->hidden[1]->weight.equal(before[1]));
}

TEST(Finetune, RefusesBadLabelsAndReportsDivergence) {
  const Classifier model(trained_model(DBMOptions({9, 5})), 2);
  const Tensor rows = torch::rand({20, 9});
  EXPECT_THAT(error_of([&] { finetune(model, rows, torch::arange(20)); }),
              HasSubstr("from 0 to 1"));
  EXPECT_THAT(error_of([&] { finetune(model, rows, torch::arange(2)); }),
              HasSubstr("each of 20 rows"));
  EXPECT_THAT(error_of([&] {
                finetune(model, rows, torch::arange(20) % 2,
                         FinetuneOptions().epochs(3).learning_rate(1e6));
              }),
              HasSubstr("diverged"));
}

TEST(Finetune, CountsConfusions) {
  EXPECT_TRUE(confusion_matrix(torch::tensor({0, 0, 1, 2}), torch::tensor({0, 1, 1, 1}), 3)
                  .equal(torch::tensor({{1, 1, 0}, {0, 1, 0}, {0, 1, 0}})));
  EXPECT_THAT(recalls(torch::tensor({{3, 1}, {0, 0}})),
              ::testing::ElementsAre(75, ::testing::IsNan()));
}

}  // namespace
}  // namespace bndbm::testing
