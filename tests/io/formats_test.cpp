// Every kind of model in both containers.
#include <fmt/format.h>
#include <torch/script.h>

#include "src/directed/description.h"
#include "src/nn/conv/description.h"
#include "src/nn/description.h"
#include "src/storage/safetensors.h"
#include "tests/support/process.h"

namespace bndbm::testing {
namespace {

// All take 9 columns.
std::vector<AnyModel> every_kind() {
  const DBM paper = trained_model(DBMOptions({9, 5, 3}).recipe(Recipe::Paper));
  const GaussianNetwork gaussian(GaussianOptions(9, {3, 1}).width(4).output_columns({"y"}));
  fit(gaussian, torch::rand({9, 9}), 5 * torch::rand({9, 1}), TrainOptions().epochs(2));
  return {
      paper,
      random_model({9, 5, 3}),
      Classifier(paper, 2),
      Classifier(trained_model(DBMOptions({9, 5, 3})), std::vector<std::string>{"a \"b\"", "ü"}),
      SBN(SBNOptions(0, {3, 4, 9}).binarize(Binarize::Threshold).image_shape({3, 3})),
      SBN(SBNOptions(0, {9})),
      SBN(SBNOptions(9, {4, 2}).bias(false)),
      gaussian,
      GaussianNetwork(GaussianOptions(9, {2}).width(0))};
}

Tensor output_of(AnyModel model, const Tensor& rows) {
  return std::visit([&](auto& one) { return one->forward(rows); }, model);
}

template <typename Model>
torch::jit::Module scripted(const Model& model) {
  const Folder folder;
  save(model, folder.path("model.pt"));
  return torch::jit::load(folder.path("model.pt"));
}

TEST(Formats, GiveEveryModelBackWhole) {
  const Folder folder;
  const Tensor rows = torch::rand({6, 9});
  for (const AnyModel& model : every_kind()) {
    std::visit(
        [&]<typename Model>(const Model& one) {
          for (const char* name : {"model.pt", "model.safetensors"}) {
            save(one, folder.path(name));
            const auto loaded = std::get<Model>(load_any(folder.path(name)));
            EXPECT_TRUE(same_tensors(*loaded, *one));
            EXPECT_EQ(describe(*loaded), describe(*one));
          }
          EXPECT_TRUE(
              is_close(scripted(one).forward({rows}).toTensor(), output_of(one, rows), 1e-5))
              << one;
        },
        model);
  }
  EXPECT_THAT(error_of([&] { load(folder.path("model.pt")); }),
              HasSubstr("expected a Boltzmann machine, but it holds a Gaussian network"));
  EXPECT_THAT(
      error_of([&] { load_gaussian(folder.write("code.safetensors", folder.read("model.pt"))); }),
      HasSubstr("not a safetensors file"));
  EXPECT_EQ(
      scripted(Classifier(DBM(DBMOptions({2, 2})), 2)).attr("classes").toListRef()[1].toStringRef(),
      "1");
}

TEST(Formats, HaveScriptsThatSampleAsWeDo) {
  constexpr int64_t kCount = 20000;
  const auto expect_alike = [](const Tensor& theirs, const Tensor& ours) {
    const auto moments = [](const Tensor& rows) {
      return (rows.unsqueeze(1) * rows.unsqueeze(2)).flatten(1);
    };
    EXPECT_TRUE(is_close(moments(theirs).mean(0), moments(ours).mean(0),
                         5 * moments(ours).std(0).max().item<double>() * std::sqrt(2.0 / kCount)));
  };
  const SBN generative(SBNOptions(0, {2, 3}));
  generative->layers[0]->bias.detach().fill_(0.5);
  expect_alike(scripted(generative).run_method("sample", kCount).toTensor(),
               generative->sample(kCount));
  const Tensor inputs = torch::tensor({{1.0F, 0.0F}}).expand({kCount, 2});
  const SBN conditional(SBNOptions(2, {2, 3}));
  expect_alike(scripted(conditional).run_method("sample", inputs).toTensor(),
               conditional->sample(inputs));
  GaussianNetwork gaussian(GaussianOptions(2, {2, 2}));
  gaussian->output_std.fill_(3);
  expect_alike(scripted(gaussian).run_method("sample", inputs).toTensor(),
               gaussian->sample(inputs));
}

TEST(Formats, RefuseSizesThatTheFileDoesNotHold) {
  const DBM model(DBMOptions({3, 2}));
  Json description = describe(*model);
  description["sizes"] = {1'000'000, 1'000'000};
  EXPECT_THAT(error_of([&] {
                load(Folder().write("model", format_safetensors(store(*model, description))));
              }),
              HasSubstr("too few"));
}

std::string fixture(const std::string& name) {
  return fmt::format("{}/io/fixtures/format1-{}", BNDBM_TESTS, name);
}

// A file's own methods say what it meant when it was written.
TEST(Formats, OfVersionOneStillOpen) {
  const Tensor rows = torch::rand({10, 9});
  for (const char* name : {"stable.pt", "paper.pt", "classifier.pt", "sbn.pt", "gaussian.pt"}) {
    EXPECT_TRUE(is_close(output_of(load_any(fixture(name)), rows),
                         torch::jit::load(fixture(name)).forward({rows}).toTensor(), 1e-5))
        << name;
  }
  EXPECT_TRUE(same_tensors(*load(fixture("stable.safetensors")), *load(fixture("stable.pt"))));
}

TEST(Formats, OfVersionOneStillResume) {
  const Folder folder;
  std::filesystem::copy_file(fixture("checkpoint"), folder.path("run"));
  std::vector<int64_t> steps;
  const auto options =
      TrainOptions()
          .epochs(30)
          .chains(4)
          .checkpoint(CheckpointOptions(folder.path("run")).resume(true))
          .on_progress([&](const Progress& progress) { steps.push_back(progress.step); });
  EXPECT_TRUE(Trainer(DBM(DBMOptions({9, 4, 2})), options).fit(bars_and_stripes(3)));
  EXPECT_EQ(steps.at(0), 16);
}

TEST(Formats, AreOpenToPython) {
  if (!python_has("torch, safetensors")) {
    GTEST_SKIP() << "Python has no PyTorch or no safetensors";
  }
  const Folder folder;
  const DBM model = trained_model(DBMOptions({9, 5, 3}));
  save(model, folder.path("model.pt"));
  save(model, folder.path("model.safetensors"));
  const Outcome outcome = run_in(folder, python("io/use_from_python.py") + " '" BNDBM_LIBRARY "'");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(same_tensors(*load(folder.path("again.safetensors")), *model));
}

}  // namespace
}  // namespace bndbm::testing
