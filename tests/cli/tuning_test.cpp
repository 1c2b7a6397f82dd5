#include "tests/cli/program.h"

namespace bndbm::testing {
namespace {

TEST_F(Program, ShowsItsTrialsAndItsVerdict) {
  write_data(bars_and_stripes(3, 30), folder.path("many.npy"));
  const json found = result_of("train many.npy --layers AUTO --budget 0.002 --out auto.pt");
  EXPECT_GE(found["trials"].size(), 2);
  EXPECT_EQ(found["layers"][0], load(folder.path("auto.pt"))->options.sizes()[1]);
  EXPECT_EQ(std::pair(found["training_rows"], found["held_out_rows"]),
            std::pair(json(378), json(42)));
  EXPECT_GT(found["held_out_log_likelihood"], found["independent_log_likelihood"]);
  expect_refusal("bndbm train many.npy --layers 5,auto --out auto.pt", 2, "auto stands alone");
  expect_refusal("bndbm train many.npy --budget 2 --out auto.pt", 2, "needs --layers auto");
}

TEST_F(Program, GoesOnFromASavedModelOnNewRows) {
  (void)folder.write("first.csv", "a,b,c\n1,1,0\n0,0,1\n");
  (void)folder.write("second.csv", "c,a,b\n1,1,0\n0,0,1\n");
  for (const std::string kind : {"bndbm", "sbn"}) {
    result_of("train first.csv --layers 4 --epochs 600 --out first.pt --model " + kind);
    const auto score = [&](const std::string& model, const std::string& data) {
      return result_of(c10::str("evaluate ", model, " ", data))["log_likelihood"].get<double>();
    };
    result_of("train second.csv --init first.pt --epochs 1 --learning-rate 1e-9 --out same.pt");
    EXPECT_NEAR(score("same.pt", "first.csv"), score("first.pt", "first.csv"), 1e-3);
    result_of("train second.csv --init first.pt --epochs 600 --out second.pt");
    EXPECT_GT(score("second.pt", "second.csv"), score("first.pt", "second.csv") + 1) << kind;
  }
  expect_refusal("bndbm train second.csv --init first.pt --layers 9 --out second.pt", 2,
                 "--layers is settled by the model");
  expect_refusal("bndbm train rows.npy --init first.pt --out second.pt", 1, "3");
}

}  // namespace
}  // namespace bndbm::testing
