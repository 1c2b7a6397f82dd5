#include "tests/cli/program.h"
#include "tests/support/gratings.h"

namespace bndbm::testing {
namespace {

class ImageProgram : public Program {
 protected:
  void SetUp() override {
    Program::SetUp();
    for (int64_t number = 0; number < kImages; ++number) {
      const Tensor image = gratings(2, 12 + number % 3, 12 + number % 5)[number % 2];
      write_png(folder,
                c10::str("photos/", grating_labels(2)[number % 2], "/", 100 + number, ".png"),
                number % 7 == 0 ? image.slice(0, 0, 1) : image);
    }
    (void)folder.write("photos/README.txt", "Waves.");
    trained = result_of(
        "train photos --patch 4 --layers 8,4 --pool 2 --epochs 40 --report report.html --pictures "
        "pictures --out conv.pt");
  }

  static constexpr int64_t kImages = 60;
  json trained;
};

TEST_F(ImageProgram, GoesFromAFolderToAClassifier) {
  EXPECT_EQ(trained["skipped"][0]["stray_files"], 1);
  EXPECT_THAT(said, HasSubstr("pictures are resized"));
  EXPECT_THAT(folder.read("report.html"), HasSubstr(R"(alt="filters")"));
  EXPECT_THAT(read_images(folder.path("pictures")).images.read(0).sizes(),
              ::testing::ElementsAre(3, 16, 16));
  EXPECT_EQ(result_of("info conv.pt")["features"], 48);
  EXPECT_EQ(result_of("features conv.pt photos --layer 2 --ids --out f.csv")["columns"], 16);
  EXPECT_THAT(folder.read("f.csv"),
              ::testing::ContainsRegex("^file,feature_1,.*\nacross/101.png,"));
  result_of("features conv.pt photos --out f.npy");
  const Tensor last = read_images(folder.path("photos/down/158.png")).images.read(0);
  EXPECT_TRUE(
      is_close(table("f.npy")[-1], load_conv(folder.path("conv.pt"))(last.unsqueeze(0))[0], 1e-5));

  const json probed = result_of("probe conv.pt photos - photos -");
  EXPECT_EQ(probed["layer"], "all");
  EXPECT_GT(probed["accuracy"], 95);
  result_of("finetune conv.pt photos - --mirror --epochs 2 --out first.pt");
  EXPECT_EQ(result_of("info first.pt")["mirror"], true);
  result_of("finetune first.pt photos - --epochs 1 --freeze 2 --out classifier.safetensors");
  EXPECT_GT(result_of("predict classifier.safetensors photos --out p.csv")["accuracy"], 95);
  EXPECT_THAT(folder.read("p.csv"),
              ::testing::StartsWith("file,label,p_across,p_down\nacross/101.png,across,"));
  std::filesystem::rename(folder.path("photos/down"), folder.path("photos/unsorted"));
  EXPECT_FALSE(result_of("predict first.pt photos --out p.csv").contains("accuracy"));
  EXPECT_EQ(result_of("train photos --init conv.pt --epochs 1 --out more.pt")["rows"], kImages);
}

TEST_F(ImageProgram, HasAnExampleWithTheShippedModel) {
  const std::string shipped = BNDBM_TESTS "/../examples/pretrained/cifar10.pt";
  EXPECT_LT(std::filesystem::file_size(shipped), 5'000'000);
  write_png(folder, "new/a.png", gratings(2, 13, 13)[0]);
  write_png(folder, "new/b.png", gratings(2, 13, 13)[1]);
  const Outcome outcome = run_in(folder, "photographs '" + shipped + "' photos new");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(folder.read("guesses.csv"), ::testing::ContainsRegex("a.png,down,.*\nb.png,across,"));
}

TEST_F(ImageProgram, RefusesWhatItDoesNotHave) {
  for (const std::string command : {"evaluate conv.pt photos", "score conv.pt photos --out s.csv",
                                    "sample conv.pt --out s.png"}) {
    expect_refusal("bndbm " + command, 1, "not over images");
  }
  expect_refusal("bndbm complete conv.pt photos --out s.csv", 1, "a convolutional model");
  expect_refusal("bndbm train photos --out m.pt", 1, "--patch");
  expect_refusal("bndbm train photos --pool 2 --out m.pt", 2, "--pool needs --patch");
  expect_refusal("bndbm train photos --patch 4 --chains 3 --out m.pt", 2,
                 "--chains does not apply");
  expect_refusal("bndbm train photos --patch 4 --layers 2,2,2 --out m.pt", 2, "layers from 1 to 2");
  const std::string png = folder.read("photos/down/158.png");
  (void)folder.write("photos/down/158.png", png.substr(0, png.size() / 2));
  expect_refusal("bndbm features conv.pt photos --out f.npy", 1,
                 "down/158.png: the image is damaged");
}

}  // namespace
}  // namespace bndbm::testing
