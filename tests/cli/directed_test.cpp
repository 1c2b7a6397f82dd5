#include "tests/cli/program.h"
#include "tests/directed/networks.h"

namespace bndbm::testing {
namespace {

TEST_F(Program, TrainsAndUsesAGenerativeSbn) {
  const json trained = result_of(
      "train rows.npy --model sbn --layers 10,4 --epochs 400 --learning-rate 0.02 --valid rows.npy "
      "--out sbn.pt");
  EXPECT_EQ(result_of("info sbn.pt")["sizes"], json({4, 10, 9}));
  const json found = result_of("evaluate sbn.pt rows.npy");
  EXPECT_EQ(found["method"], "exact");
  EXPECT_GT(found["log_likelihood"], found["independent_log_likelihood"].get<double>() + 1);
  EXPECT_NEAR(trained["valid_log_likelihood"], found["log_likelihood"], 0.5);
  result_of("features sbn.pt rows.npy --out top.npy");
  EXPECT_TRUE(table("top.npy").equal(load_sbn(folder.path("sbn.pt"))->forward(rows)));
  EXPECT_EQ(result_of("sample sbn.pt --count 5 --out samples.png")["count"], 5);
  expect_refusal("bndbm train rows.npy --model sbn --chains 5 --out x.pt", 2,
                 "--chains does not apply");
  expect_refusal("bndbm train rows.npy --targets rows.npy --out x.pt", 2,
                 "--targets does not apply");
}

TEST_F(Program, TrainsAndUsesAConditionalSbn) {
  write_data(1 - rows.slice(1, 0, 2), folder.path("targets.csv"));
  result_of(
      "train rows.npy --model sbn --targets targets.csv --layers 20 --epochs 200 --learning-rate "
      "0.03 --out sbn.pt");
  const json found = result_of("evaluate sbn.pt rows.npy --targets targets.csv --samples 50");
  EXPECT_GT(found["log_likelihood"], -0.1);
  EXPECT_GT(found["log_likelihood_error"], 0);
  result_of("sample sbn.pt rows.npy --out samples.npy");
  EXPECT_LT(table("samples.npy").ne(table("targets.csv")).sum().item<int>(), 15);
  expect_refusal("bndbm sample sbn.pt --out x.npy", 2, "needs rows of inputs");
  expect_refusal("bndbm evaluate sbn.pt rows.npy", 2, "needs --targets");
}

TEST_F(Program, TrainsAndUsesAGaussianNetwork) {
  const Tensor inputs = 50 * torch::randn({500, 2});
  write_data(torch::cat({inputs.sum(1, true) + torch::randn({500, 1}), inputs}, 1),
             folder.path("table.csv"), {"Sum", "a", "b"});
  result_of(
      "train table.csv --model gaussian --targets sum --layers 0 --width 0 --learning-rate 0.05 "
      "--out net.pt");
  const json found = result_of("evaluate net.pt table.csv");
  EXPECT_NEAR(found["log_likelihood"], -1.42, 0.15);
  EXPECT_LT(found["independent_log_likelihood"], -5);
  result_of("sample net.pt table.csv --count 2 --out samples.csv");
  EXPECT_THAT(folder.read("samples.csv"), ::testing::StartsWith("Sum\n"));
  EXPECT_TRUE(
      is_close(table("samples.csv").view({500, 2}), inputs.sum(1, true).expand({500, 2}), 6));
  result_of("features net.pt table.csv --out means.npy");
  EXPECT_TRUE(is_close(table("means.npy"), inputs.sum(1, true), 1));
  expect_refusal("bndbm train table.csv --model gaussian --targets c --out x.pt", 1,
                 "expected a column 'c'");
  expect_refusal("bndbm train table.csv --model gaussian --out x.pt", 2, "needs --targets");
}

TEST_F(Program, AnswersForABayesianNetwork) {
  write_bif(alarm_network(), folder.path("net.bif"));
  const std::string query = "bayes query net.bif --target smoke --evidence alarm=yes";
  EXPECT_NEAR(result_of(query)["posterior"]["yes"], 0.01 / (1 - 0.99 * 0.9), 1e-12);
  const json weighted = result_of(query + " --method weighting --samples 100000");
  EXPECT_NEAR(weighted["posterior"]["yes"], 0.01 / (1 - 0.99 * 0.9), 5 * 0.29 / std::sqrt(10900));
  EXPECT_NEAR(weighted["effective_samples"], 10900, 500);
  EXPECT_EQ(result_of("bayes independent net.bif smoke test,rain")["independent"], true);
  EXPECT_EQ(result_of("bayes independent net.bif smoke test --given alarm")["independent"], false);

  result_of("bayes sample net.bif --count 20000 --out states.csv");
  const json fitted = result_of("bayes fit net.bif states.csv --prior 0 --out fitted.bif");
  const double lead = fitted["log_likelihood"].get<double>() -
                      result_of("bayes score net.bif states.csv")["log_likelihood"].get<double>();
  EXPECT_THAT(lead, ::testing::AllOf(::testing::Gt(0), ::testing::Lt(0.001)));
  expect_refusal("bndbm " + query + " --evidence smoke=no --evidence test=no", 1, "impossible");
  expect_refusal("bndbm " + query + " --evidence alarm=no", 1, "two states");
  expect_refusal("bndbm " + query + " --memory-limit 0", 1, "--method weighting");
  expect_refusal("bndbm " + query + " --evidence rain", 2, "VARIABLE=STATE");
}

TEST_F(Program, ScoresAndFitsASurveyWithGaps) {
  write_bif(
      BayesianNetwork({{"age", {"<=30", "(30+)"}, {}, torch::tensor({0.25, 0.75})},
                       {"claim", {"0", "1"}, {"age"}, torch::tensor({{0.5, 0.5}, {1.0, 0.0}})}}),
      folder.path("net.bif"));
  EXPECT_EQ(result_of("bayes query net.bif --target claim --evidence 'age=<=30'")["posterior"]["1"],
            0.5);
  (void)folder.write("rows.csv", "age,claim\n<=30,1.0\n(30+),\n,0.0\n");
  const json scored = result_of("bayes score net.bif rows.csv");
  EXPECT_NEAR(scored["total_log_likelihood"], std::log(0.125 * 0.75 * 0.875), 1e-12);
  EXPECT_EQ(scored["missing_cells"], 2);
  // At best, each age has its own claim, and the shares are 1/3 and 2/3.
  EXPECT_NEAR(
      result_of("bayes fit net.bif rows.csv --prior 0 --out new.bif")["total_log_likelihood"],
      std::log(4.0 / 27), 1e-6);
}

}  // namespace
}  // namespace bndbm::testing
