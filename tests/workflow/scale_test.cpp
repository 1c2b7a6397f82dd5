// What values are divided by is decided at training.
#include "tests/support/survey.h"

namespace bndbm::testing {
namespace {

class Scale : public Survey {
 protected:
  [[nodiscard]] std::string bytes(const Tensor& values) const {
    return folder.write("bytes.npy", npy_of_bytes(values));
  }
};

TEST_F(Scale, BytesThatAreNoPixelsAreRefusedOrNumbers) {
  EXPECT_THAT(error_of([&] { read_examples(bytes(2 * answers)); }),
              ::testing::ContainsRegex("reach only 2.*--scale 2 .*--scale 255"));
  EXPECT_TRUE(read_examples(bytes(answers)).outputs.rows.tensor().equal(answers));
  EXPECT_TRUE(read_examples(bytes(255 * answers)).outputs.rows.tensor().equal(answers));
  const std::string path = bytes(200 * answers);
  const Examples numbers = read_examples(path, {path}, {}, ValueRange::finite());
  EXPECT_TRUE(numbers.outputs.rows.tensor().equal(200 * answers));
  const GaussianNetwork network(gaussian_options_for(numbers));
  EXPECT_TRUE(read_inputs(network, path).rows.tensor().equal(200 * answers));
}

TEST_F(Scale, AByteMeansTheSameBesideAnyOtherRow) {
  const Tensor with_bright = torch::cat({answers, torch::full({1, 4}, 255)});
  const DBM of_pixels = model_of(bytes(with_bright));
  EXPECT_TRUE(read_inputs(of_pixels, bytes(answers)).rows.tensor().equal(answers / 255));
  EXPECT_TRUE(read_inputs(of_pixels, bytes(with_bright)).rows.tensor().equal(with_bright / 255));
  EXPECT_TRUE(read_inputs(of_pixels, file(lines())).rows.tensor().equal(answers));
  EXPECT_TRUE(read_inputs(model, bytes(answers)).rows.tensor().equal(answers));
  EXPECT_THAT(error_of([&] { read_inputs(model, bytes(with_bright)); }), HasSubstr("--scale 255"));
  write_data(answers / 2, folder.path("grey.npy"));
  EXPECT_TRUE(read_inputs(model_of(folder.path("grey.npy")), bytes(255 * answers))
                  .rows.tensor()
                  .equal(answers));
}

TEST_F(Scale, IsRememberedByEveryModel) {
  const std::string path = bytes(16 * answers);
  const auto by_16 = ReadOptions().scale(16);
  const DBM counts = model_of(path, by_16);
  const Examples pairs = read_examples(path, {path}, by_16);
  for (const AnyModel& one :
       std::vector<AnyModel>{counts, Classifier(counts, 2), SBN(sbn_options_for(pairs, {2})),
                             GaussianNetwork(gaussian_options_for(pairs))}) {
    std::visit([&](const auto& any) { save(any, folder.path("any.pt")); }, one);
    const Dataset data = read_inputs(load_any(folder.path("any.pt")), path);
    EXPECT_TRUE(data.rows.tensor().equal(answers));
    EXPECT_TRUE(data.report.messages().empty());
  }
  write_data(answers / 2, folder.path("scaled.npy"));
  EXPECT_THAT(error_of([&] { read_inputs(counts, folder.path("scaled.npy")); }),
              HasSubstr("pass --scale 1 if"));
  EXPECT_TRUE(read_inputs(counts, folder.path("scaled.npy"), ReadOptions().scale(1))
                  .rows.tensor()
                  .equal(answers / 2));
}

TEST_F(Scale, OfAModelOfFormatOneFollowsTheFileWithAWarning) {
  const DBM old = load(BNDBM_TESTS "/io/fixtures/format1/rbm.pt");
  for (const auto& [largest, scale, warnings] :
       {std::tuple(1, 1, 1), {16, 255, 1}, {255, 255, 0}}) {
    const Dataset data = read_inputs(old, bytes(largest * torch::eye(6)));
    EXPECT_EQ(data.scale, scale);
    EXPECT_EQ(data.report.warnings.size(), warnings);
  }
}

TEST_F(Scale, RoundingPastOneIsTakenAndMoreIsShownInFull) {
  const Tensor rounded = answers * (1 + 0x1p-23) - 1e-8;
  write_data(rounded, folder.path("rows.npy"));
  EXPECT_TRUE(is_close(features(model, read_inputs(model, folder.path("rows.npy")).rows),
                       model(answers), 1e-5));
  EXPECT_TRUE(is_close(model(answers.to(torch::kDouble) * (1 + 0x1p-52)), model(answers), 0));
  EXPECT_THAT(error_of([&] { model(answers * 1.000004); }), HasSubstr("is 1.000004"));
}

}  // namespace
}  // namespace bndbm::testing
