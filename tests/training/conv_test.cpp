#include "src/nn/conv/inference.h"
#include "src/training/conv/whitening.h"
#include "src/training/logistic.h"
#include "tests/support/gratings.h"

namespace bndbm::testing {
namespace {

class ConvTraining : public ::testing::Test {
 protected:
  [[nodiscard]] ConvDBM trained(int64_t epochs) const {
    ConvDBM model(ConvOptions(3, 4).filters({12, 6}).pool(2).pixels(144).activity(0.1));
    EXPECT_TRUE(fit(model, images, TrainOptions().epochs(epochs)));
    return model;
  }

  [[nodiscard]] Tensor inputs(const ConvDBM& model, size_t layer) const {
    const torch::NoGradGuard no_grad;
    return conv::inputs_of(*model, layer, conv::as_maps(model->options, images, torch::kFloat));
  }

  Tensor images = gratings(200);
};

TEST_F(ConvTraining, WhitensAndMeetsItsActivityWithOrWithoutLearning) {
  for (const int64_t epochs : {0, 1500}) {
    ConvDBM model = trained(epochs);
    // The floor keeps a variance below 1 / σ², and the waves' own directions come close to that.
    const Tensor variances = torch::linalg_eigvalsh(inputs(model, 0).t().cov());
    EXPECT_NEAR(variances.max().item<double>(), 1 / (0.33 * 0.33), 1.5);
    EXPECT_LT(inputs(model, 0).mean(0).abs().max().item<double>(), 0.15);
    const Tensors features = model->features(images);
    EXPECT_NEAR(features[0].square().mean().item<double>(), 0.1, 0.02) << epochs;
    EXPECT_NEAR(features[1].square().mean().item<double>(), 0.25, 0.04) << epochs;
  }
}

TEST_F(ConvTraining, LearnsFiltersThatGiveThePatchesBack) {
  ConvDBM model = trained(200);
  const Tensor states = inputs(model, 0);
  const auto unexplained = [&](const Tensor& weight) {
    const Tensor span = std::get<0>(torch::linalg_qr(weight.detach()));
    return 1 - (states.mm(span).square().sum() / states.square().sum()).item<double>();
  };
  const Tensor& weight = model->hidden[0]->weight;
  EXPECT_LT(unexplained(weight), unexplained(torch::randn_like(weight)) - 0.1);
}

TEST_F(ConvTraining, NormalizesItsSecondLayerWithoutChangingIt) {
  ConvDBM model = trained(0);
  const Tensor before = model(images);
  const torch::NoGradGuard no_grad;
  const NormalizationImpl& norm = *model->hidden[1]->norm;
  model->hidden[1]->weight.mul_(3);
  model->hidden[1]->bias.mul_(3);
  norm.running_mean.mul_(3);
  norm.scale.div_(3);
  conv::start_normalization(*model, conv::Crops(*model, images), RandomKey::from({}));
  EXPECT_TRUE(is_close(model(images), before, 1e-4));
  const Tensor signal = model->hidden[1]->bias.addmm(inputs(model, 1), model->hidden[1]->weight);
  const Tensor deviations = norm.running_var.sqrt();
  EXPECT_TRUE(is_close(signal.mean(0) / deviations, norm.running_mean / deviations, 0.2));
  EXPECT_TRUE(is_close(signal.std(0) / deviations, torch::ones({6}), 0.2));
}

TEST_F(ConvTraining, GivesFeaturesThatAProbeAndAClassifierRead) {
  const ConvDBM model = trained(50);
  const Tensor others = gratings(400);
  const ProbeResult found =
      probe_layer(model, images, grating_labels(200), others, grating_labels(400));
  EXPECT_GT(found.accuracy, 95);
  // No linear function of the pixels tells waves of any phase apart.
  EXPECT_LT(found.raw_accuracy.value(), 50 + 5 * 2.5);
  EXPECT_GT(found.untrained_accuracy.value(), found.raw_accuracy.value());

  for (const bool tuning : {true, false}) {
    ConvClassifier classifier(model, std::vector<std::string>{"down", "across"});
    const Tensor labels = torch::arange(200) % 2;
    finetune(classifier, images, labels.index_fill(0, torch::arange(3), kMissing),
             FinetuneOptions().epochs(5).batch_size(20).learning_rate(0.01).tuning(tuning));
    EXPECT_GT(classifier(others).argmax(1).eq(torch::arange(400) % 2).sum().item<int64_t>(), 380);
  }
}

TEST_F(ConvTraining, KeepsItsWhiteningAndFrozenFiltersWhenItGoesOn) {
  const ConvDBM model = trained(2);
  const auto before = std::dynamic_pointer_cast<ConvDBMImpl>(model->clone());
  model->hidden[0]->weight.set_requires_grad(false);
  fit(model, gratings(50), TrainOptions().epochs(40));
  EXPECT_TRUE(model->map_whitening.equal(before->map_whitening));
  EXPECT_TRUE(model->hidden[0]->weight.equal(before->hidden[0]->weight));
  EXPECT_FALSE(model->hidden[1]->weight.equal(before->hidden[1]->weight));
}

TEST_F(ConvTraining, StaysFiniteOnOneFlatImageAndRefusesWhatItCannotDo) {
  ConvDBM model(ConvOptions(1, 3).filters({4, 4}).pixels(9));
  fit(model, torch::zeros({1, 1, 1}), TrainOptions().epochs(40));
  EXPECT_TRUE(model(images).isfinite().all().item<bool>());
  EXPECT_THAT(error_of([&] { fit(model, images.slice(0, 0, 0)); }), HasSubstr("no images"));
  EXPECT_THAT(error_of([&] { fit(model, images, TrainOptions().epochs(50).learning_rate(1e4)); }),
              HasSubstr("diverged"));
}

// The slope of the objective is 0 at its least, whichever way the search was sped up.
TEST(Logistic, ReachesItsOptimumWithMoreFeaturesThanItDecomposes) {
  const Tensor features =
      torch::randn({150, 10}).mm(torch::randn({10, 2100})) + torch::randn({150, 2100});
  const Tensor labels = torch::randint(3, {150});
  const Tensor weights =
      Logistic(features.clone(), labels, 3).fit(/*penalty=*/300).requires_grad_();
  const Tensor loss =
      torch::cross_entropy_loss(logits_of(weights, features), labels, {}, at::Reduction::Sum) +
      150 * weights.slice(0, 0, -1).square().sum();
  const auto slope = torch::autograd::grad({loss}, {weights})[0].norm().item<double>();
  EXPECT_LT(slope, 0.01 * 300 * weights.slice(0, 0, -1).norm().item<double>());
}

TEST(Logistic, ValidatesItsPenaltyAndIgnoresUnitsOfMeasure) {
  const Tensor features = torch::randn({600, 40});
  const auto confidence = [&](const Tensor& values, const Tensor& labels) {
    const Tensor weights = validated_logistic(values.clone(), labels.to(torch::kLong), 2);
    return logits_of(weights, values).softmax(1).amax(1);
  };
  const Tensor sure = confidence(features, features.select(1, 0) > 0);
  EXPECT_GT(sure.mean().item<double>(), 0.9);
  EXPECT_LT(confidence(features, random_bits({600})).mean().item<double>(), 0.6);
  // The search stops short of the optimum, where rounding leaves it a few hundredths apart.
  EXPECT_TRUE(is_close(confidence(1000 * features + 50, features.select(1, 0) > 0), sure, 0.1));
}

}  // namespace
}  // namespace bndbm::testing
