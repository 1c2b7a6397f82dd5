// Convolutional models, against an energy that is written with LibTorch's own image functions.
#include <torch/script.h>

#include "src/nn/conv/inference.h"
#include "tests/support/gratings.h"
#include "tests/support/process.h"

namespace bndbm::testing {
namespace {

namespace functional = torch::nn::functional;

ConvDBM random_conv(const ConvOptions& options) {
  ConvDBM model(options);
  model->to(torch::kDouble);
  for (const auto& tensors : {model->named_parameters(), model->named_buffers()}) {
    for (const auto& item : tensors) {
      const bool is_share = item.key().ends_with(".mean") || item.key().ends_with("_var");
      item.value().detach().uniform_(is_share ? 0.1 : -0.4, 0.4);
    }
  }
  model->initialized.fill_(1);
  return model;
}

// A matrix whose rows list a patch, as the weight of a convolution.
Tensor as_kernel(const Tensor& matrix, int64_t side) {
  return matrix.view({side, side, -1, matrix.size(1)}).permute({3, 2, 0, 1});
}

Tensor per_channel(const Tensor& values) { return values.view({-1, 1, 1}); }
Tensor flat_maps(const Tensor& planes) { return planes.permute({0, 2, 3, 1}).flatten(1); }

Tensor resized(const Tensor& planes, int64_t height, int64_t width) {
  return functional::interpolate(planes, functional::InterpolateFuncOptions()
                                             .size(std::vector{height, width})
                                             .mode(torch::kBilinear)
                                             .align_corners(false)
                                             .antialias(true));
}

// All maps are [N, C, H, W]. The first layer's sides are multiples of 3.
struct ConvOracle {
  [[nodiscard]] Tensor visible(const Tensor& images) const {
    const int64_t side = model->options.patch();
    const Tensor cut = torch::conv2d(
        images, as_kernel(torch::eye(model->patch_centre.size(0), torch::kDouble), side));
    const Tensor normalized =
        (cut - cut.mean(1, true)) / (cut.var(1, false, true) + 100.0 / 255 / 255).sqrt();
    return torch::conv2d(normalized - per_channel(model->patch_centre),
                         as_kernel(model->patch_whitening, 1));
  }

  [[nodiscard]] Tensor first_signal(const Tensor& states) const {
    return torch::conv2d(states, as_kernel(model->hidden[0]->weight, 1), model->hidden[0]->bias);
  }

  [[nodiscard]] Tensor second_signal(const Tensor& first) const {
    const Tensor cells = torch::avg_pool2d(first, 3) - per_channel(model->map_centre);
    const Tensor white = torch::conv2d(torch::conv2d(cells, as_kernel(model->map_mixing, 1)),
                                       as_kernel(model->map_whitening, 2));
    const LayerImpl& top = *model->hidden[1];
    const Tensor signal = torch::conv2d(white, as_kernel(top.weight, 1), top.bias);
    return (signal - per_channel(top.norm->running_mean)) * per_channel(top.norm->scale) /
               per_channel(top.norm->running_var + 1e-5).sqrt() +
           per_channel(top.norm->shift);
  }

  // Summed over the rows, and without the visible states' own term.
  [[nodiscard]] Tensor minus_energy(const Tensors& states) const {
    return (first_signal(states[0]) * states[1]).sum() +
           (second_signal(states[1]) * (states[2] - per_channel(model->hidden[1]->mean))).sum();
  }

  // A layer's signal is the slope of that.
  [[nodiscard]] Tensor signal(Tensors states, size_t layer) const {
    states[layer] = states[layer].detach().requires_grad_();
    return torch::autograd::grad({minus_energy(states)}, {states[layer]})[0];
  }

  [[nodiscard]] Tensor features(const Tensor& images) const {
    Tensors states{visible(images)};
    states.push_back(first_signal(states[0]).sigmoid());
    for (int64_t pass = 0; model->hidden.size() > 1 && pass < model->options.mean_field_steps();
         ++pass) {
      states[1] = pass == 0 ? states[1] : signal(states, 1).sigmoid();
      states.resize(2);
      states.push_back(second_signal(states[1]).sigmoid());
    }
    states.erase(states.begin());
    const int64_t pool = model->options.pool();
    return torch::cat(c10::fmap(states,
                                [&](const Tensor& maps) {
                                  return (flat_maps(resized(maps, pool, pool)) + 1e-10).sqrt();
                                }),
                      1);
  }

  ConvDBM model;
};

// Images of 14 x 17 pixels have 12 x 15 places, 4 x 5 cells and 3 x 4 places above those.
ConvOptions small_conv() { return ConvOptions(3, 3).filters({5, 4}).pool(2).pixels(14 * 17); }

TEST(ConvDBM, GivesTheFeaturesOfItsEnergy) {
  const Tensor images = torch::rand({3, 3, 14, 17}, torch::kDouble);
  for (const ConvOptions& options :
       {small_conv(), small_conv().filters({7}).pool(3), small_conv().mean_field_steps(3)}) {
    ConvDBM model = random_conv(options);
    const Tensor expected = ConvOracle{model}.features(images);
    EXPECT_TRUE(is_close(model(images), expected, 1e-10));
    EXPECT_TRUE(is_close(torch::cat(model->features(images), 1), expected, 1e-10));
    const Tensor mirrored = ConvOracle{model}.features(images.flip(3));
    model->options.mirror(true);
    model->to(test_device(), torch::kFloat);
    EXPECT_TRUE(is_close(model(images), (expected + mirrored) / 2, 2e-5));
  }
}

TEST(ConvDBM, HasTheConditionalsAndTheGradientsOfItsEnergy) {
  const ConvOracle oracle{random_conv(small_conv())};
  const ConvDBMImpl& model = *oracle.model;
  const Tensors planes{torch::randn({2, 27, 12, 15}, torch::kDouble),
                       random_bits({2, 5, 12, 15}).to(torch::kDouble),
                       random_bits({2, 4, 3, 4}).to(torch::kDouble)};
  const Tensors signals{oracle.signal(planes, 0), oracle.signal(planes, 1),
                        oracle.signal(planes, 2)};
  oracle.minus_energy(planes).backward();

  const torch::NoGradGuard no_grad;
  const engine::Machine machine = conv::machine_for(model, {12, 15});
  const Tensors states = c10::fmap(planes, flat_maps);
  for (size_t layer = 0; layer < states.size(); ++layer) {
    EXPECT_TRUE(is_close(machine.signal(states, layer), flat_maps(signals[layer]), 1e-10)) << layer;
  }
  const auto pairs = [&](size_t layer, const Tensor& below, const Tensor& above) {
    return std::get<0>(machine.connections[layer]->moments(
        states[layer], states[layer + 1], torch::ones({2}, torch::kDouble), below, above));
  };
  const LayerImpl& top = *model.hidden[1];
  EXPECT_TRUE(is_close(pairs(0, 0 * model.patch_centre, 0 * model.map_centre),
                       model.hidden[0]->weight.grad(), 1e-10));
  EXPECT_TRUE(
      is_close(pairs(1, model.map_centre, top.mean) * top.norm->gain(), top.weight.grad(), 1e-10));
}

TEST(ConvDBM, ResizesAndConvertsAsItSays) {
  ConvDBM model = random_conv(small_conv());
  const Tensor large = torch::rand({2, 3, 42, 51}, torch::kDouble);
  EXPECT_TRUE(is_close(model(large), model(resized(large, 14, 17)), 1e-10));
  const Tensor bytes = gratings(2, 14, 17);
  EXPECT_TRUE(is_close(model(bytes), model(bytes.to(torch::kDouble) / 255), 1e-12));
  EXPECT_TRUE(model(bytes.select(1, 0)).equal(model(bytes.slice(1, 0, 1).repeat({1, 3, 1, 1}))));
  ConvDBM grey = random_conv(small_conv().channels(1));
  const Tensor luminance = torch::tensor({0.299, 0.587, 0.114}, torch::kDouble);
  EXPECT_TRUE(is_close(grey(large), grey((large * per_channel(luminance)).sum(1)), 1e-10));
  EXPECT_THAT(model(large.slice(0, 0, 0)).sizes(), ::testing::ElementsAre(0, 36));
  EXPECT_THAT(error_of([&] { model(large * 255); }), HasSubstr("[0, 1]"));
  EXPECT_THAT(error_of([&] { (void)model->features(large * NAN); }), HasSubstr("[0, 1]"));
  EXPECT_THAT(error_of([&] { model(large.permute({0, 2, 3, 1})); }), HasSubstr("[N, C, H, W]"));
  EXPECT_THAT(error_of([&] { model(large.flatten(1)); }), HasSubstr("[N, C, H, W]"));
  EXPECT_THAT(error_of([] { ConvDBM deep(small_conv().filters({2, 2, 2})); }),
              HasSubstr("layers from 1 to 2"));
}

TEST(ConvDBM, GivesAnImageItsOwnFeaturesAmongOtherSizes) {
  ConvDBM model = random_conv(small_conv());
  const Tensors all{gratings(1, 14, 17)[0], gratings(1, 1, 1)[0],
                    gratings(1, 60, 9)[0].slice(0, 0, 1), gratings(1, 14, 17)[0],
                    gratings(1, 2, 900)[0]};
  const Images images(
      torch::stack(c10::fmap(all, [](const Tensor& one) { return torch::tensor(one.sizes()); })),
      [&](int64_t number, int64_t /*pixels*/) { return all[number]; });
  const Tensors alone = c10::fmap(all, [&](const Tensor& one) { return model(one.unsqueeze(0)); });
  EXPECT_TRUE(is_close(torch::cat(model->features(images), 1), torch::cat(alone), 1e-12));
}

TEST(ConvDBM, IsSavedAndScripted) {
  const Folder folder;
  for (const ConvOptions& options : {small_conv(), small_conv().filters({7}).channels(1),
                                     small_conv().mean_field_steps(2).mirror(true)}) {
    ConvDBM model = random_conv(options);
    ConvClassifier classifier(model, std::vector<std::string>{"a", "b", "c"});
    classifier->feature_mean.uniform_();
    classifier->feature_std.uniform_(0.5, 2);
    for (const std::string extension : {".pt", ".safetensors"}) {
      save(model, folder.path("model" + extension));
      save(classifier, folder.path("classifier" + extension));
      EXPECT_TRUE(same_tensors(*load_conv(folder.path("model" + extension)), *model));
      EXPECT_TRUE(
          same_tensors(*load_conv_classifier(folder.path("classifier" + extension)), *classifier));
    }
    torch::jit::Module script = torch::jit::load(folder.path("model.pt"));
    torch::jit::Module guesser = torch::jit::load(folder.path("classifier.pt"));
    for (const Tensor& images :
         {gratings(2, 14, 17), gratings(2, 15, 15), torch::rand({1, 3, 70, 31}),
          torch::rand({2, 5, 4}), torch::rand({1, 1, 1, 500})}) {
      const Tensor expected = model(images);
      EXPECT_TRUE(load_conv(folder.path("model.safetensors"))(images).equal(expected));
      EXPECT_TRUE(is_close(script.forward({images}).toTensor(), expected, 1e-10));
      EXPECT_TRUE(is_close(guesser.forward({images}).toTensor(), classifier(images), 1e-10));
    }
    EXPECT_ANY_THROW(script.forward({torch::full({1, 3, 9, 9}, 2.0)}));
    EXPECT_ANY_THROW(script.forward({torch::rand({1, 9, 9, 3})}));
  }
}

TEST(ConvDBM, RunsInPythonWithoutTheLibrary) {
  if (!python_has("torch")) {
    GTEST_SKIP() << "Python has no PyTorch";
  }
  const Folder folder;
  ConvDBM model = random_conv(small_conv());
  model->to(torch::kFloat);
  save(model, folder.path("model.pt"));
  const Tensor images = gratings(4, 20, 20);
  write_npy(folder, "rows.npy", images);
  const Outcome outcome = run_in(folder, python("io/run_saved_model.py") + " model");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(is_close(read_data(folder.path("model.npy")).rows.tensor(), model(images), 2e-5));
}

TEST(ConvClassifier, HasTheGradientsOfDifferences) {
  for (const int64_t passes : {1, 2}) {
    ConvClassifier model(random_conv(small_conv().mean_field_steps(passes)),
                         std::vector<std::string>{"a", "b"});
    const Tensor images =
        (0.1 + 0.8 * torch::rand({2, 3, 20, 20}, torch::kDouble)).requires_grad_();
    model(images).square().sum().backward();
    for (const Tensor& input :
         {images, model->body->hidden[0]->weight, model->body->hidden[0]->bias,
          model->body->hidden[1]->weight, model->body->hidden[1]->norm->scale}) {
      const torch::NoGradGuard no_grad;
      const Tensor step = 1e-6 * torch::randn_like(input);
      const auto loss_after = [&](double steps) {
        input.add_(step, steps);
        return model(images).square().sum().item<double>();
      };
      const double above = loss_after(1);
      const double below = loss_after(-2);
      loss_after(1);
      const auto expected = (input.grad() * step).sum().item<double>();
      EXPECT_NEAR((above - below) / 2, expected, 1e-4 * std::abs(expected) + 1e-14);
    }
    model->freeze(1);
    const auto copy = std::dynamic_pointer_cast<ConvClassifierImpl>(model->clone());
    EXPECT_TRUE(same_tensors(*copy, *model));
    EXPECT_FALSE(copy->body->hidden[0]->weight.requires_grad());
    EXPECT_TRUE(copy->body->hidden[1]->weight.requires_grad());
  }
}

}  // namespace
}  // namespace bndbm::testing
