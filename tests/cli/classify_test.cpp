#include "tests/cli/program.h"

namespace bndbm::testing {
namespace {

TEST_F(Program, FinetunesAndPredictsTextLabels) {
  std::string text = "id,Kind,a,b,c\n";
  for (int row = 0; row < 80; ++row) {
    text += c10::str("r", row, ",", row % 2 == 0 ? "=even" : "\"odd, yes\"", ",", row % 2, ",",
                     row / 2 % 2, ",1\n");
  }
  (void)folder.write("table.csv", text);
  const std::string labelled = " --label-column kind --out ";
  result_of("train table.csv --layers 6,4 --epochs 50" + labelled + "dbm.pt");
  const json tuned =
      result_of("finetune dbm.pt table.csv - --epochs 200 --learning-rate 0.03 --report r.html" +
                labelled + "first.pt");
  EXPECT_EQ(tuned["valid_rows"], 8);
  EXPECT_EQ(tuned["classes"], json({"=even", "odd, yes"}));
  EXPECT_THAT(folder.read("r.html"), HasSubstr("valid accuracy"));
  result_of("finetune first.pt table.csv - --epochs 5 --freeze 2" + labelled +
            "second.safetensors");
  EXPECT_TRUE(same_tensors(*load_classifier(folder.path("second.safetensors"))->hidden[1],
                           *load_classifier(folder.path("first.pt"))->hidden[1]));

  const json found = result_of("predict second.safetensors table.csv" + labelled + "guesses.csv");
  EXPECT_EQ(found["accuracy"], 100);
  EXPECT_EQ(found["confusion_matrix"], json({{40, 0}, {0, 40}}));
  EXPECT_THAT(folder.read("guesses.csv"),
              ::testing::StartsWith("id,label,p_=even,\"p_odd, yes\"\nr0,'=even,0."));
  const Dataset guesses =
      read_data(folder.path("guesses.csv"), ReadOptions().label_column("label"));
  EXPECT_TRUE(is_close(guesses.rows.tensor().sum(1), torch::ones({80}), 1e-6));

  (void)folder.write("new.csv", "a,b,c,kind\n1,0,1,prime\n");
  expect_refusal("bndbm predict first.pt new.csv" + labelled + "g.csv", 1,
                 "row 1 has the label 'prime'");
  expect_refusal("bndbm predict model.pt rows.npy --out g.csv", 1, "expected a classifier");
  expect_refusal("bndbm finetune dbm.pt table.csv - --freeze 3" + labelled + "third.pt", 2,
                 "cannot freeze 3");
}

TEST_F(Program, CompletesATableInItsOwnLayout) {
  (void)folder.write("train.csv", "a,b,c\n1,1,0\n0,0,1\n");
  (void)folder.write("gaps.csv", "id;c;a;b\nx;0;;255\ny;255;0;NA\nz;37;0;0\n");
  result_of("train train.csv --layers 4 --out named.pt");
  EXPECT_EQ(result_of("complete named.pt gaps.csv --scale 255 --out full.csv")["filled_cells"], 2);
  EXPECT_THAT(folder.read("full.csv"),
              ::testing::MatchesRegex("id,c,a,b\nx,0,.*,255\ny,255,0,.*\nz,37,0,0\n"));
  EXPECT_TRUE(
      is_close(table("full.csv").slice(0, 0, 2) / 255, torch::tensor({{0, 1, 1}, {1, 0, 0}}), 0.2));
}

TEST_F(Program, ConvertsBothWays) {
  result_of("convert model.pt --out model.safetensors");
  result_of("convert model.safetensors --out again.pt");
  EXPECT_TRUE(same_tensors(*load(folder.path("again.pt")), *model));
  EXPECT_EQ(result_of("info again.pt"), result_of("info model.pt"));
}

}  // namespace
}  // namespace bndbm::testing
