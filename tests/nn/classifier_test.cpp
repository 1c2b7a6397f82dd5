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

std::vector<std::string> learning_parameters(const torch::nn::Module& model) {
  std::vector<std::string> names;
  for (const auto& item : model.named_parameters()) {
    names.insert(names.end(), item.value().requires_grad() ? 1 : 0, item.key());
  }
  return names;
}

TEST(Classifier, StaysFrozenInClonesAndKeepsAFixedScaleFixed) {
  Classifier model(DBM(DBMOptions({4, 3, 2}).recipe(Recipe::Paper).learn_scale(false)), 2);
  model->freeze(1);
  const std::vector<std::string> learning{"hidden2.weight", "hidden2.bias", "head.weight",
                                          "head.bias"};
  EXPECT_EQ(learning_parameters(*model), learning);
  EXPECT_EQ(learning_parameters(*model->clone()), learning);
  EXPECT_EQ(learning_parameters(*torch::nn::Sequential(model)->clone()->children()[0]), learning);
  for (const auto& other : std::vector<std::shared_ptr<torch::nn::Module>>{
           DBM(DBMOptions({3, 2})).ptr(), SBN(SBNOptions(2, {2})).ptr(),
           GaussianNetwork(GaussianOptions(2, {2})).ptr()}) {
    other->parameters().back().set_requires_grad(false);
    EXPECT_EQ(learning_parameters(*other->clone()), learning_parameters(*other));
  }
}

TEST(Modules, RefuseAnArchiveOfOtherOptions) {
  const auto complaint = [](const auto& saved, auto loaded) {
    std::stringstream stream;
    torch::save(saved, stream);
    return error_of([&] { torch::load(loaded, stream); });
  };
  const DBM three(DBMOptions({4, 3, 2}).mean_field_steps(3));
  const DBM ten(DBMOptions({4, 3, 2}));
  EXPECT_THAT(complaint(three, ten), HasSubstr("mean_field_steps was 3, and this one's is 10"));
  EXPECT_THAT(complaint(Classifier(three, 2), Classifier(ten, 2)), HasSubstr("mean_field_steps"));
  EXPECT_THAT(complaint(torch::nn::Sequential(three), torch::nn::Sequential(ten)),
              HasSubstr("mean_field_steps"));
  EXPECT_THAT(
      complaint(SBN(SBNOptions(2, {2})), SBN(SBNOptions(2, {2}).binarize(Binarize::Threshold))),
      HasSubstr("binarize"));
  EXPECT_EQ(complaint(Classifier(three, 2), Classifier(three, 2)), "no error");
}

}  // namespace
}  // namespace bndbm::testing
