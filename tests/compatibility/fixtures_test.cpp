// Files that earlier releases wrote, against the outputs that those releases gave.
#include "src/storage/stored.h"
#include "tests/compatibility/runs.h"
#include "tests/support/support.h"

namespace bndbm::testing {
namespace {

class Fixtures : public ::testing::TestWithParam<int> {
 protected:
  static std::string path(const std::string& name) {
    return c10::str(BNDBM_TESTS, "/io/fixtures/format", GetParam(), "/", name);
  }

  static PinnedModel pinned(const std::string& file) {
    return std::visit(
        [](const auto& one) -> PinnedModel {
          if constexpr (std::is_convertible_v<decltype(one), PinnedModel>) {
            return one;
          }
          throw std::bad_variant_access();
        },
        load_any(file));
  }

  static Tensor outputs(const std::string& name) {
    return read_data(path(name + ".csv")).rows.tensor();
  }
};
INSTANTIATE_TEST_SUITE_P(Versions, Fixtures, ::testing::Range(1, kFormatVersion + 1));

TEST_P(Fixtures, GiveTheirOutputsFromBothContainersAndOnceSavedAgain) {
  const Folder folder;
  for (const auto& [name, fresh] : pinned_models()) {
    for (const std::string extension : {".pt", ".safetensors"}) {
      const PinnedModel model = pinned(path(name + extension));
      EXPECT_EQ(model.index(), fresh.index());
      EXPECT_TRUE(is_close(pinned_outputs(model), outputs(name), 1e-5)) << name << extension;
      const std::string again = folder.path("again" + extension);
      std::visit([&](const auto& one) { save(one, again); }, model);
      EXPECT_TRUE(is_close(pinned_outputs(pinned(again)), outputs(name), 1e-5)) << name;
    }
  }
}

TEST_P(Fixtures, KeepTheirNamesAndShapes) {
  const DBM model = load(path("centered-exact.safetensors"));
  EXPECT_THAT(model->options.columns(), ::testing::ElementsAre("a", "b", "c", "d", "e", "f"));
  EXPECT_THAT(model->options.image_shape(), ::testing::ElementsAre(2, 3));
  EXPECT_EQ(load_sbn(path("sbn-conditional.pt"))->options.input_columns(),
            model->options.columns());
  EXPECT_EQ(load_sbn(path("sbn-generative.pt"))->options.output_columns(),
            model->options.columns());
  EXPECT_THAT(load_classifier(path("classifier-paper.pt"))->options.classes(),
              ::testing::ElementsAre("x", "y"));
}

TEST_P(Fixtures, ResumeToTheModelOfAnUnbrokenRun) {
  for (const std::string& name : kPinnedCheckpoints) {
    const Folder folder;
    std::filesystem::copy_file(path(name + ".ckpt"), folder.path("run"));
    const PinnedModel model = pinned_wide_model(name);
    // Seven steps are left, so a run that started afresh would be stopped.
    EXPECT_TRUE(train_pinned(model, CheckpointOptions(folder.path("run")).resume(true), 8)) << name;
    EXPECT_TRUE(is_close(pinned_outputs(model), outputs(name + ".ckpt"), 1e-5)) << name;
  }
}

// `bndbm train typed.csv --layers 4,2 --epochs 20` wrote these, and `bndbm features` their outputs.
TEST(TypedFixtures, ReadTheirTableAndGiveTheirOutputs) {
  const std::string stem = BNDBM_TESTS "/io/fixtures/format2/typed";
  for (const std::string extension : {".pt", ".safetensors"}) {
    const DBM model = load(stem + extension);
    EXPECT_TRUE(is_close(features(model, read_inputs(model, stem + ".csv").rows),
                         read_data(stem + "-features.csv").rows.tensor(), 1e-5));
  }
}

// The first is of `bndbm train typed.csv --visible gaussian`, on its sizes. The others are of
// `train --patch 2 --layers 3,2 --pool 2` and `finetune` on the two pictures. Beside them are the
// outputs of `features` and `predict`.
TEST(ImageFixtures, GiveTheirOutputs) {
  const std::string fixtures = BNDBM_TESTS "/io/fixtures/";
  const Folder folder;
  for (const auto& [name, data] : {std::pair<std::string, std::string>("real", "format2/typed.csv"),
                                   {"conv", "pictures"},
                                   {"conv-classifier", "pictures"}}) {
    const std::string stem = c10::str(fixtures, "format2/", name);
    for (const std::string extension : {".pt", ".safetensors"}) {
      const AnyModel model = load_any(stem + extension);
      const Dataset inputs = read_inputs(model, fixtures + data);
      name == "conv-classifier" ? (void)write_predictions(model, inputs, folder.path("out.npy"))
                                : (void)write_features(model, inputs, folder.path("out.npy"));
      EXPECT_TRUE(is_close(read_data(folder.path("out.npy")).rows.tensor(),
                           read_data(stem + ".npy").rows.tensor(), 1e-4))
          << name << extension;
    }
  }
}

}  // namespace
}  // namespace bndbm::testing
