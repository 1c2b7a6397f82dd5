#include "tests/cli/program.h"

#include "tests/support/oracle.h"

namespace bndbm::testing {
namespace {

TEST_F(Program, TrainsOneModelFromOneSeed) {
  const std::string train =
      "train rows.npy --layers 6,4 --binarize threshold --model centered --out ";
  EXPECT_EQ(result_of(train + "a.pt --seed 3")["rows"], 140);
  result_of(train + "b.pt --seed 3 --threads 1");
  result_of(train + "c.pt --seed 4");
  EXPECT_TRUE(same_tensors(*load(folder.path("a.pt")), *load(folder.path("b.pt"))));
  EXPECT_FALSE(same_tensors(*load(folder.path("a.pt")), *load(folder.path("c.pt"))));
  const json info = result_of("info a.pt");
  EXPECT_EQ(info["sizes"], json({9, 6, 4}));
  EXPECT_EQ(info["model"], "centered");
  EXPECT_EQ(info["binarize"], "threshold");
  EXPECT_EQ(info["parameters"], 9 + 54 + 6 + 24 + 4);
}

TEST_F(Program, WritesFeaturesAndSamples) {
  result_of("features model.pt rows.npy --out top.csv");
  EXPECT_TRUE(table("top.csv").equal(model->forward(rows)));
  result_of("features model.pt rows.npy --layer 1 --out first.npy");
  EXPECT_TRUE(table("first.npy").equal(model->mean_field(rows)[0]));
  EXPECT_EQ(result_of("features model.pt rows.npy --layer all --out all.npy")["columns"], 8);

  result_of("sample model.pt --count 7 --steps 5 --out samples.npy");
  const Tensor samples = table("samples.npy");
  EXPECT_EQ(samples.sizes(), at::IntArrayRef({7, 9}));
  EXPECT_TRUE(samples.equal(samples.round()));
  result_of("sample model.pt --out samples.png");
  EXPECT_THAT(folder.read("samples.png"), ::testing::StartsWith("\x89PNG"));
}

TEST_F(Program, WritesNarrowFeaturesOnlyIfAsked) {
  result_of("train rows.npy --layers 80,40 --epochs 2 --out wide.pt");
  result_of("features wide.pt rows.npy --out exact.npy");
  result_of("features wide.pt rows.npy --narrow off --out off.npy");
  result_of("features wide.pt rows.npy --narrow on --out on.npy");
  EXPECT_EQ(folder.read("off.npy"), folder.read("exact.npy"));
  EXPECT_NE(folder.read("on.npy"), folder.read("exact.npy"));
  EXPECT_TRUE(is_close(table("on.npy"), table("exact.npy"), 0.01));
}

TEST_F(Program, MatchesColumnsByName) {
  (void)folder.write("train.csv", "a,b,c\n1,0,0\n1,1,0\n");
  (void)folder.write("moved.csv", "C,A,B\n0,1,0\n0,1,1\n");
  (void)folder.write("other.csv", "a,b,d\n1,0,0\n1,1,0\n");
  result_of("train train.csv --layers 4 --epochs 5 --out named.pt");
  result_of("features named.pt train.csv --out first.csv");
  result_of("features named.pt moved.csv --out second.csv");
  EXPECT_EQ(folder.read("first.csv"), folder.read("second.csv"));
  expect_refusal("bndbm features named.pt other.csv --out third.csv", 1, "a column 'c'");
}

TEST_F(Program, EvaluatesExactlyOrByAnnealing) {
  const Enumeration all(model);
  const json exact = result_of("evaluate model.pt rows.npy");
  EXPECT_EQ(exact["log_likelihood_kind"], "exact");
  EXPECT_NEAR(exact["log_likelihood"], all.log_likelihood(rows).mean().item<double>(), 1e-4);
  EXPECT_EQ(exact["reconstruction_error"], reconstruction_error(model, rows));
  const json annealed = result_of("evaluate model.pt rows.npy --method ais --temperatures 300");
  EXPECT_THAT(annealed["log_likelihood_kind"].get<std::string>(), HasSubstr("estimate"));
  EXPECT_NEAR(annealed["log_z"], all.log_z, 0.1);
  EXPECT_NEAR(annealed["reverse_log_z"], all.log_z, 0.1);

  save(random_model({9, 80, 80}, Kind::Plain), folder.path("hard.pt"));
  EXPECT_THAT(run_in(folder, "bndbm evaluate hard.pt rows.npy --temperatures 2").err,
              HasSubstr("AIS disagree"));
}

TEST_F(Program, GivesThePaperRecipeNoLikelihood) {
  result_of(
      "train rows.npy --layers 5,3 --recipe paper --negative-phase cd-prob --pretrain-epochs 1 "
      "--out paper.pt");
  const json info = result_of("info paper.pt");
  EXPECT_EQ(info["normalized"], json({1, 2}));
  EXPECT_EQ(info["learn_scale"], false);
  const json found = result_of("evaluate paper.pt rows.npy");
  EXPECT_TRUE(found["log_likelihood"].is_null());
  EXPECT_THAT(found["warnings"][0].get<std::string>(), HasSubstr("no single energy"));
}

TEST_F(Program, ProbesBesideItsControls) {
  std::string labels = "corner\n";
  for (int64_t row = 0; row < rows.size(0); ++row) {
    labels += rows[row][0].item<bool>() ? "on\n" : "off\n";
  }
  (void)folder.write("labels.csv", labels);
  const json found = result_of("probe model.pt rows.npy labels.csv rows.npy labels.csv --layer 1");
  const Tensor features = model->mean_field(rows)[0];
  const Tensor classes = rows.select(1, 0).to(torch::kLong);
  EXPECT_EQ(found["accuracy"], probe(features, classes, features, classes));
  EXPECT_EQ(found["raw_accuracy"], 100);
  EXPECT_GE(found["untrained_accuracy"], 50);
}

TEST_F(Program, LogsAndReportsWithoutChangingTheModel) {
  write_data(rows, folder.path("<b>&.npy"));
  const std::string train = "train '<b>&.npy' --valid rows.npy --layers 5,3 --epochs 3 --out ";
  result_of(train + "quiet.pt");
  const json last = result_of(train + "loud.pt --log log.jsonl --report report.html --pictures p");
  EXPECT_TRUE(same_tensors(*load(folder.path("loud.pt")), *load(folder.path("quiet.pt"))));
  EXPECT_NEAR(last["valid_bound"], result_of("evaluate loud.pt rows.npy")["bound"], 1e-6);

  std::istringstream log(folder.read("log.jsonl"));
  int epochs = 0;
  for (std::string line; std::getline(log, line);) {
    EXPECT_EQ(json::parse(line)["epoch"], ++epochs);
    EXPECT_GT(json::parse(line)["layers"][1]["signal_variance"], 0);
  }
  EXPECT_EQ(epochs, 3);
  const std::string report = folder.read("report.html");
  EXPECT_THAT(report, HasSubstr("&#60;b&#62;&#38;.npy"));
  EXPECT_THAT(report, ::testing::Not(HasSubstr("<b>")));
  EXPECT_THAT(report, HasSubstr("valid bound"));
  EXPECT_THAT(report, HasSubstr("base64,iVBORw0KGgo"));
  EXPECT_THAT(folder.read("p/filters.png"), ::testing::StartsWith("\x89PNG"));
}

TEST_F(Program, RefusesBadInput) {
  write_data(rows * 255, folder.path("pixels.npy"));
  write_data(rows / rows, folder.path("gaps.npy"));
  write_data(rows.t(), folder.path("wide.npy"));
  (void)folder.write("empty.csv", "");
  (void)folder.write("labelled.csv", "Label,a\n1,0\n");
  (void)folder.write("cut.npy", folder.read("rows.npy").substr(0, 500));
  const std::string train = "bndbm train --layers 5,3 --out model.pt ";
  expect_refusal(train + "pixels.npy", 1, "pixels.npy: row 2, column 1 is 255");
  expect_refusal(train + "gaps.npy --model sbn", 1, "row 1, column 1 is missing");
  expect_refusal(train + "empty.csv", 1, "is empty");
  expect_refusal(train + "labelled.csv", 1, "--label-column Label");
  expect_refusal(train + "cut.npy", 1, "cut off");
  expect_refusal(train + "rows.npy --learning-rate 1e4", 1, "diverged");
  expect_refusal(train + "rows.npy --device cuda:99", 1, "needs a CUDA GPU");
  expect_refusal("ulimit -f 2; " + train + "rows.npy", 1, "cannot write model.pt");
  expect_refusal("bndbm train rows.npy --epochs 1000000 --out absent/model.pt", 1, "cannot write");
  expect_refusal("bndbm features model.pt wide.npy --out f.npy", 1, "takes 9 columns");
  expect_refusal("bndbm info rows.npy", 1, "not a bndbm model");
}

TEST_F(Program, RefusesBadUsage) {
  for (const std::string option :
       {"--epochs -1", "--layers 5,0", "--batch-size 0", "--learning-rate nan", "--model bm",
        "--seed 4294967296", "--device tpu", "--colour"}) {
    expect_refusal("bndbm train rows.npy --out model.pt " + option, 2,
                   option.substr(0, option.find(' ')));
  }
  expect_refusal("bndbm train rows.npy --out model.pt --normalize 3", 2,
                 "cannot normalize layer 3");
  expect_refusal("bndbm features model.pt rows.npy --out f.txt", 2, ".npy or .csv");
  expect_refusal("bndbm features model.pt rows.npy --out ./rows.npy", 2, "would replace");
  expect_refusal("bndbm features model.pt rows.npy --out f.npy --layer 3", 2, "from 1 to 2");
  EXPECT_EQ(run_in(folder, "bndbm").status, 2);
  EXPECT_THAT(run_in(folder, "bndbm train --help").out, HasSubstr("--gibbs-steps"));
}

}  // namespace
}  // namespace bndbm::testing
