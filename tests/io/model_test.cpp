#include <fmt/format.h>
#include <torch/script.h>

#include "src/io/torchscript.h"
#include "src/nn/description.h"
#include "tests/support/oracle.h"
#include "tests/support/process.h"

namespace bndbm::testing {
namespace {

std::vector<DBM> varied_models() {
  std::vector<DBM> models{
      trained_model(DBMOptions({9, 5})),
      trained_model(DBMOptions({9, 40, 20}).binarize(Binarize::Threshold).image_shape({3, 3})),
      trained_model(DBMOptions({9, 5, 3}).kind(Kind::Plain).mean_field_steps(2).weight_std(1)),
      trained_model(DBMOptions({9, 5, 4, 3}).recipe(Recipe::Paper).weight_std(1)),
      random_model({9, 5, 4, 3}, Kind::BatchNormalized, Recipe::Stable),
      random_model({9, 5, 3})};
  models[4]->to(torch::kFloat);
  return models;
}

torch::jit::Module as_script(const DBM& model) {
  const Folder folder;
  save(model, folder.path("model.pt"));
  return torch::jit::load(folder.path("model.pt"));
}

TEST(SavedModel, ComesBackWhole) {
  const Folder folder;
  const Tensor rows = torch::rand({20, 9});
  for (DBM& model : varied_models()) {
    save(model, folder.path("model.pt"));
    DBM loaded = load(folder.path("model.pt"));
    EXPECT_TRUE(same_tensors(*loaded, *model));
    EXPECT_EQ(describe(*loaded), describe(*model));
    EXPECT_TRUE(loaded->forward(rows).equal(model->forward(rows)));
    const Tensor before = loaded->layers[1]->weight.clone();
    Trainer(loaded).step(rows);
    EXPECT_FALSE(loaded->layers[1]->weight.equal(before));
  }
  EXPECT_THAT(folder.names(), ::testing::ElementsAre("model.pt"));
}

TEST(SavedModel, HasMethodsThatMatchOurs) {
  const Tensor rows = torch::rand({20, 9});
  for (DBM& model : varied_models()) {
    torch::jit::Module script = as_script(model);
    EXPECT_TRUE(is_close(torch::cat(script.run_method("mean_field", rows).toTensorVector(), 1),
                         torch::cat(model->mean_field(rows), 1), 1e-5));
    EXPECT_TRUE(is_close(script.run_method("reconstruct", rows).toTensor(),
                         model->reconstruct(rows), 1e-5));
    EXPECT_THAT(error_of([&] { script.forward({rows * 255}); }), HasSubstr("values in [0, 1]"));
    EXPECT_THAT(error_of([&] { script.forward({rows.t()}); }), HasSubstr("rows of 9 values"));
    if (!model->has_energy()) {
      EXPECT_THAT(error_of([&] { script.run_method("energy_parameters"); }),
                  HasSubstr("no single energy"));
      EXPECT_EQ(script.run_method("sample", 4, 12).toTensor().sizes(), at::IntArrayRef({4, 9}));
      continue;
    }
    const auto parameters = script.run_method("energy_parameters").toTuple()->elements();
    const auto flat = torch::nn::utils::parameters_to_vector;
    EXPECT_TRUE(is_close(flat(parameters[0].toTensorVector()),
                         flat(model->energy_parameters().weights), 1e-5));
    EXPECT_TRUE(is_close(flat(parameters[1].toTensorVector()),
                         flat(model->energy_parameters().biases), 1e-5));
  }
}

TEST(SavedModel, SamplesFromItsDistribution) {
  DBM model = random_model({3, 3, 2});
  const Enumeration all(model);
  const Tensor seen =
      all.frequencies({as_script(model).run_method("sample", 10000, 30).toTensor()});
  EXPECT_TRUE(has_frequencies(seen.slice(0, 0, 8),
                              all.log_likelihood(all.states[0].slice(0, 0, 8)).exp(), 10000));
}

TEST(SavedModel, RunsInACppProgramWithoutTheLibrary) {
  const Folder folder;
  const Tensor rows = torch::rand({5, 9});
  write_data(rows, folder.path("rows.csv"));
  for (DBM& model : varied_models()) {
    save(model, folder.path("model.pt"));
    ASSERT_EQ(
        run_in(folder, "tr , ' ' < rows.csv | load_with_libtorch model.pt > features.csv").err, "");
    EXPECT_TRUE(
        is_close(read_data(folder.path("features.csv")).rows.tensor(), model->forward(rows), 1e-5));
  }
}

TEST(SavedModel, RunsInPythonWithoutTheLibrary) {
  if (!python_has("torch, numpy")) {
    GTEST_SKIP() << "Python has no PyTorch";
  }
  const Folder folder;
  const Tensor rows = torch::rand({50, 9});
  write_data(rows, folder.path("rows.npy"));
  std::vector<DBM> models = varied_models();
  std::string command = python("io/run_saved_model.py");
  for (size_t index = 0; index < models.size(); ++index) {
    save(models[index], folder.path(fmt::format("{}.pt", index)));
    command += fmt::format(" {}", index);
  }
  const Outcome outcome = run_in(folder, command);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  for (size_t index = 0; index < models.size(); ++index) {
    EXPECT_TRUE(is_close(read_data(folder.path(fmt::format("{}.npy", index))).rows.tensor(),
                         models[index]->forward(rows), 1e-5));
  }
}

TEST(SavedModel, FeedsScikitLearn) {
  if (!python_has("torch, sklearn")) {
    GTEST_SKIP() << "Python has no PyTorch or no scikit-learn";
  }
  const Folder folder;
  const Tensor rows = bars_and_stripes(3, 20);
  write_data(rows, folder.path("rows.npy"));
  write_data(rows.slice(1, 0, 1), folder.path("corner.npy"));
  // The first unit copies the corner, so the labels can be read off the features.
  const DBM model(DBMOptions({9, 12}));
  model->layers[1]->weight.detach().copy_(8 * torch::eye(9, 12));
  save(model, folder.path("model.pt"));
  EXPECT_EQ(run_in(folder,
                   python("../examples/scikit_learn_features.py") + " model.pt rows.npy corner.npy")
                .out,
            "100.0% correct from 12 features\n");
}

TEST(SavedModel, ThatIsNotOursIsRefused) {
  const Folder folder;
  DBM model = trained_model(DBMOptions({9, 5, 3}));
  const auto complaint = [&](const std::string& bytes) {
    return error_of([&] { load(folder.write("bad.pt", bytes)); });
  };
  save(model, folder.path("good.pt"));
  torch::save(model, folder.path("archive.pt"));
  EXPECT_THAT(complaint("hello"), HasSubstr("not a bndbm model"));
  EXPECT_THAT(complaint(folder.read("archive.pt")), HasSubstr("not a bndbm model"));
  EXPECT_THAT(complaint(folder.read("good.pt").substr(0, 3000)), HasSubstr("cut off"));

  const auto altered = [&](const std::function<void(Stored&)>& change) {
    Stored stored = store(*model, describe(*model));
    change(stored);
    return complaint(format_torchscript(stored, "def forward(self):\n    return 0\n"));
  };
  EXPECT_THAT(altered([](Stored& stored) { stored.description = R"({"format_version": 99})"; }),
              HasSubstr("upgrade"));
  EXPECT_THAT(altered([](Stored& stored) { stored.tensors.erase("hidden2.mean"); }),
              HasSubstr("lacks hidden2.mean"));
  EXPECT_THAT(altered([](Stored& stored) { stored.tensors["visible.bias"] = torch::ones({2}); }),
              HasSubstr("damaged"));
}

TEST(SavedModel, IsNotReplacedByARuinedOne) {
  const Folder folder;
  DBM model = trained_model(DBMOptions({9, 5}));
  save(model, folder.path("model.pt"));
  const std::string good = folder.read("model.pt");
  model->layers[1]->bias.data().fill_(NAN);
  EXPECT_THAT(error_of([&] { save(model, folder.path("model.pt")); }),
              HasSubstr("hidden1.bias is not finite"));
  EXPECT_EQ(folder.read("model.pt"), good);
}

}  // namespace
}  // namespace bndbm::testing
