#include "tests/cli/program.h"
#include "tests/support/pets.h"

namespace bndbm::testing {
namespace {

class TableProgram : public Program {
 protected:
  void SetUp() override {
    Program::SetUp();
    std::string text = "name,income,age,rooms,share\n";
    for (int row = 0; row < 60; ++row) {
      text += fmt::format("p{},{},{},{},2\n", row, row % 2 == 0 ? "<=50K" : ">50K",
                          row % 9 == 0 ? "?" : std::to_string(20 + row), row % 3 + 1);
    }
    (void)folder.write("people.csv", text);
  }
};

TEST_F(TableProgram, TrainsFillsDrawsAndScores) {
  const json trained = result_of(
      "train --types rooms=Category people.csv --weights share --valid people.csv --epochs 2 --out "
      "m.pt");
  EXPECT_EQ(trained["types"], json({{"name", "ignored"},
                                    {"income", "binary"},
                                    {"age", "number"},
                                    {"rooms", "category"},
                                    {"share", "ignored"}}));
  EXPECT_THAT(said, HasSubstr("rooms   category  1, 2, 3"));
  EXPECT_LT(trained["valid_bound"], 0);
  EXPECT_EQ(
      result_of("complete m.pt people.csv --draws 2 --steps 10 --out filled.csv")["filled_cells"],
      14);
  result_of(
      "sample m.pt --given 'income=<=50K' --given rooms=2 --count 3 --steps 10 --out rows.csv");
  EXPECT_THAT(folder.read("rows.csv"),
              ::testing::MatchesRegex("income,age,rooms\n(<=50K,[0-9]+,2\n){3}"));
  EXPECT_LT(result_of("score m.pt people.csv --out scores.csv")["mean_score"], 0);
  EXPECT_THAT(folder.read("scores.csv"), ::testing::StartsWith("name,score\np0,-"));
  EXPECT_EQ(result_of("couplings m.pt --out pairs.csv")["pairs"], 3);
  EXPECT_THAT(folder.read("pairs.csv"), HasSubstr("income,age,"));
  EXPECT_THAT(result_of("evaluate m.pt people.csv --temperatures 10").value("numbers", ""),
              HasSubstr("bins"));
  EXPECT_EQ(result_of("features m.pt people.csv --out features.npy")["rows"], 60);
  EXPECT_TRUE(result_of("probe m.pt people.csv - people.csv - --label-column rooms")
                  .contains("raw_accuracy"));
}

TEST_F(TableProgram, ScoresAnyModelThatHasALikelihood) {
  EXPECT_NEAR(result_of("score model.pt rows.npy --out scores.npy")["mean_score"],
              likelihood(model, rows).log_likelihood, 1e-6);
  result_of("train rows.npy --model sbn --layers 3 --epochs 1 --out sbn.pt");
  result_of("score sbn.pt rows.npy --out scores.npy");
  EXPECT_TRUE(is_close(
      table("scores.npy").flatten().to(torch::kDouble),
      load_sbn(folder.path("sbn.pt"))->exact_log_likelihood(torch::empty({rows.size(0), 0}), rows),
      1e-5));
}

TEST_F(TableProgram, RefusesOptionsThatDoNotFit) {
  expect_refusal("bndbm train people.csv --types age=date --out m.pt", 2,
                 "binary, category or number");
  expect_refusal("bndbm train people.csv --types age --out m.pt", 2, "a name, = and a value");
  expect_refusal("bndbm train people.csv --ignore height --out m.pt", 1, "no column 'height'");
  expect_refusal("bndbm train people.csv --model sbn --ignore name --out m.pt", 2,
                 "does not apply");
  expect_refusal("bndbm train rows.npy --ignore 1 --out m.pt", 1, "no named columns");
  expect_refusal("bndbm sample model.pt --out rows.fasta", 2, "not trained on sequences");
  expect_refusal("bndbm sample model.pt --given 1=0 --given 1=1 --out rows.csv", 2, "given twice");
}

TEST_F(TableProgram, TakesRealValuesAsGaussianUnits) {
  std::string text = "kind,metres,grams\n";
  for (int row = 0; row < 200; ++row) {
    text += fmt::format("{},{},{}\n", "ab"[row % 2], -5 + row % 2 * 10 + row % 7 * 0.1,
                        row < 2 ? "" : std::to_string(1000 + row % 2 * 4000 + row));
  }
  (void)folder.write("real.csv", text);
  const json trained =
      result_of("train real.csv --visible gaussian --ignore kind --layers 32 --out m.pt");
  EXPECT_GT(trained["held_out_log_likelihood"], trained["independent_log_likelihood"]);
  result_of("complete m.pt real.csv --out filled.npy");
  EXPECT_TRUE(is_close(table("filled.npy").slice(0, 0, 2).select(1, 1),
                       torch::tensor({1100.0, 5100.0}), 1000));
  result_of("sample m.pt --given metres=5 --count 100 --steps 200 --out rows.npy");
  EXPECT_NEAR(table("rows.npy").select(1, 1).median().item<double>(), 5100, 1000);
  expect_refusal("bndbm train real.csv --types grams=gaussian --out n.pt", 2, "--visible gaussian");
  expect_refusal("bndbm features m.pt real.csv --binarize threshold --out f.npy", 2,
                 "does not apply to Gaussian units");
}

}  // namespace
}  // namespace bndbm::testing
