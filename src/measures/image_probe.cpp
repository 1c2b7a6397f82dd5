// A probe of a convolutional model, and of what it must beat.
#include <bndbm/measures/probe.h>

#include "src/measures/probe_classes.h"
#include "src/nn/conv/inference.h"
#include "src/nn/layer_choice.h"
#include "src/training/conv/whitening.h"
#include "src/training/logistic.h"
#include "src/training/loop.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

using ImageFeatures = std::function<at::Tensor(const Images&, const at::Tensor& numbers)>;

// The model's whitening of patches, and filters of the same lengths and activity in random
// directions. The second layer's whitening has to follow the new maps.
ConvDBM random_filters(const ConvDBM& model, const Images& images, RandomKey key) {
  constexpr int64_t kMostImages = 5000;
  const at::Tensor numbers = shuffled(images.size(), key.fork(0)).slice(0, 0, kMostImages);
  ConvDBM control = std::dynamic_pointer_cast<ConvDBMImpl>(model->clone());
  const conv::Crops crops(
      *control,
      Images(images.shapes().index_select(0, numbers), [&](int64_t number, int64_t pixels) {
        return images.read(numbers[number].item<int64_t>(), pixels);
      }));
  for (int64_t layer = 0; layer < std::ssize(control->hidden); ++layer) {
    const RandomKey own = key.fork(layer + 1);
    if (layer > 0) {
      conv::whiten(*control, layer, crops, own.fork(0));
    }
    const at::Tensor& weight = control->hidden[layer]->weight;
    const at::Tensor directions = at::randn(weight.sizes(), generator_for(own.fork(1))).to(weight);
    weight.copy_(directions * (weight.norm(2, 0) / directions.norm(2, 0)));
    conv::meet_activity(*control, layer, crops, own.fork(2));
  }
  return control;
}

// All at the shape of a typical image, so that they line up.
ImageFeatures pixel_features(const ConvDBMImpl& model, const Images& train) {
  const at::Tensor middle = std::get<0>(train.shapes().median(0));
  const conv::Shape shape =
      conv::fitted_shape(model.options, {middle[1].item<int64_t>(), middle[2].item<int64_t>()});
  const auto channels =
      std::min(model.options.channels(), train.shapes().select(1, 0).max().item<int64_t>());
  return [&model, shape, channels](const Images& images, const at::Tensor& numbers) {
    const at::ScalarType dtype = model.patch_centre.scalar_type();
    return conv::by_shapes(
               conv::read_maps(model.options, images, numbers, dtype),
               [&](const at::Tensor& maps) {
                 const at::Tensor planes = maps.permute({0, 3, 1, 2});
                 return Tensors{conv::as_maps(planes, channels, shape, dtype).flatten(1)};
               })[0]
        .to(model.patch_centre.device());
  };
}

double image_accuracy(const ImageFeatures& features, const Images& train, const Images& test,
                      const ProbeClasses& classes) {
  const at::Tensor learned = classes.train.ge(0).nonzero().flatten();
  at::Tensor rows =
      conv::join_few(learned, [&](const at::Tensor& some) { return features(train, some); });
  const at::Tensor labels = classes.train.index_select(0, learned).to(rows.device());
  const at::Tensor weights = validated_logistic(std::move(rows), labels, classes.count);
  const at::Tensor tested = classes.test.ge(0).nonzero().flatten();
  const at::Tensor guesses = conv::join_few(tested, [&](const at::Tensor& some) {
    return logits_of(weights, features(test, some)).argmax(1, true).cpu();
  });
  return 100 * guesses.flatten()
                   .eq(classes.test.index_select(0, tested))
                   .mean(at::kDouble)
                   .item<double>();
}

}  // namespace

ProbeResult probe_layer(const ConvDBM& model, const Images& train,
                        const std::vector<std::string>& train_labels, const Images& test,
                        const std::vector<std::string>& test_labels, const ProbeOptions& options,
                        const std::optional<at::Generator>& generator) {
  TORCH_CHECK(std::ssize(train_labels) == train.size() && std::ssize(test_labels) == test.size(),
              "probe: expected a label for each image, got ", train_labels.size(), " for ",
              train.size(), " and ", test_labels.size(), " for ", test.size());
  const PlainMath plain_math;
  const ProbeClasses classes(train_labels, test_labels);
  const auto score = [&](const ConvDBM& source) {
    const conv::Extractor extract(*source);
    return image_accuracy(
        [&](const Images& images, const at::Tensor& numbers) {
          return chosen_layer(extract(images, numbers), options.layer().value_or("all"));
        },
        train, test, classes);
  };
  ProbeResult result{classes.count, score(model), {}, {}};
  if (options.controls()) {
    result.untrained_accuracy = score(random_filters(model, train, RandomKey::from(generator)));
    result.raw_accuracy = image_accuracy(pixel_features(*model, train), train, test, classes);
  }
  return result;
}

}  // namespace bndbm
