#include "tests/support/support.h"

namespace bndbm::testing {
namespace {

TEST(Classifier, StartsWithTheFeaturesOfAnyDbm) {
  const Tensor rows = torch::rand({20, 9});
  for (const DBM& source : {trained_model(DBMOptions({9, 5})),
                            trained_model(DBMOptions({9, 7, 5}).binarize(Binarize::Threshold)),
                            trained_model(DBMOptions({9, 5, 4, 3}).recipe(Recipe::Paper)),
                            random_model({9, 5, 4, 3}), random_model({9, 5, 4}, Kind::Centered)}) {
    const Classifier model(source, 3);
    EXPECT_TRUE(is_close(torch::cat(model->mean_field(rows), 1),
                         torch::cat(source->mean_field(rows), 1), 1e-5));
    EXPECT_TRUE(same_tensors(*model->clone(), *model));
  }
}

TEST(Classifier, HasTheGradientsOfFiniteDifferencesInsideALargerNetwork) {
  const DBM source = random_model({4, 3, 3, 2});
  const auto untouched = source->clone();
  torch::nn::Sequential network(torch::nn::Linear(3, 4), torch::nn::Sigmoid(),
                                Classifier(source, 2));
  network->to(torch::kDouble);
  const Tensor rows = torch::randn({5, 3}, torch::kDouble);
  const auto loss = [&] { return network->forward(rows).square().sum(); };
  loss().backward();
  for (const auto& item : network->named_parameters()) {
    Tensor values = item.value().detach();
    const Tensor direction = 1e-6 * torch::randn_like(values);
    values += direction;
    const auto ahead = loss().item<double>();
    values -= 2 * direction;
    const auto behind = loss().item<double>();
    values += direction;
    EXPECT_NE(ahead, behind) << item.key();
    EXPECT_NEAR((item.value().grad() * direction).sum().item<double>(), (ahead - behind) / 2, 1e-12)
        << item.key();
  }
  EXPECT_TRUE(same_tensors(*source, *untouched));
}

TEST(Classifier, KeepsItsMeanUnderDropout) {
  Classifier model(random_model({4, 6}), 2);
  const Tensor row = torch::rand({1, 4});
  const Tensor logits = model->forward_with_dropout(row.expand({5000, 4}), 0.5);
  EXPECT_GT(logits.std(0).min().item<double>(), 0);
  EXPECT_TRUE(is_close(logits.mean(0, true), model(row),
                       5 * logits.std(0).max().item<double>() / std::sqrt(5000)));
}

}  // namespace
}  // namespace bndbm::testing
