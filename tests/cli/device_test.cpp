// Every command that takes --device, on a GPU or on the stand-in.
#include "tests/cli/program.h"

namespace bndbm::testing {
namespace {

#ifdef BNDBM_STAND_IN
constexpr const char* kProgramWithGpus = "bndbm_on_stand_in";
#else
constexpr const char* kProgramWithGpus = "bndbm";
#endif

class DeviceProgram : public Program {
 protected:
  void SetUp() override {
    if (test_device().is_cpu()) {
      GTEST_SKIP() << "this needs BNDBM_TEST_DEVICE=cuda";
    }
    Program::SetUp();
    write_data(rows.slice(1, 0, 1), folder.path("labels.npy"));
  }

  json on_device(const std::string& arguments) {
    const Outcome outcome =
        run_in(folder, c10::str(kProgramWithGpus, " ", arguments, " --json --seed ", test_seed(),
                                " --device ", test_device()));
    EXPECT_EQ(outcome.status, 0) << arguments << "\n" << outcome.err;
    return outcome.status == 0 ? json::parse(outcome.out) : json::object();
  }

  void expect_same(const std::string& arguments, const std::string& figure, double tolerance) {
    EXPECT_NEAR(on_device(arguments).value(figure, NAN), result_of(arguments).at(figure), tolerance)
        << arguments;
  }
};

TEST_F(DeviceProgram, UsesABoltzmannMachine) {
  on_device("features model.pt rows.npy --out top.npy");
  EXPECT_TRUE(is_close(table("top.npy"), model->forward(rows), 1e-5));
  expect_same("evaluate model.pt rows.npy", "log_likelihood", 1e-4);
  expect_same("evaluate model.pt rows.npy --method ais --temperatures 50 --chains 20",
              "log_likelihood", 0.05);
  expect_same("score model.pt rows.npy --out scores.npy", "mean_score", 1e-4);
  expect_same("probe model.pt rows.npy labels.npy rows.npy labels.npy", "raw_accuracy", 0);
  on_device("sample model.pt --count 9 --steps 5 --out samples.png");
  write_data(rows.masked_fill(torch::rand_like(rows) < 0.1, NAN), folder.path("gaps.npy"));
  for (const std::string method : {"gibbs", "mean-field"}) {
    on_device("complete model.pt gaps.npy --steps 8 --out filled.npy --method " + method);
    EXPECT_FALSE(table("filled.npy").isnan().any().item<bool>());
  }
}

TEST_F(DeviceProgram, TrainsAndFinetunes) {
  const std::string train = "train rows.npy --layers 6,4 --epochs 3 --valid rows.npy --out new.pt ";
  on_device(train + "--checkpoint run --log log.jsonl --report report.html --pictures pictures");
  on_device(train + "--checkpoint run --resume");
  on_device(train + "--negative-phase trajectory");
  on_device("evaluate new.pt rows.npy --method trajectory");
  on_device("sample new.pt --count 4 --out samples.npy");
  on_device("train rows.npy --layers auto --budget 0.0001 --epochs 1 --out auto.pt");
  on_device("finetune new.pt rows.npy labels.npy --epochs 3 --out classifier.pt");
  expect_same("predict classifier.pt rows.npy --labels labels.npy --out labels.csv", "accuracy", 0);
}

TEST_F(DeviceProgram, WorksOnATypedTable) {
  std::string text = "kind,age,rooms\n";
  for (int row = 0; row < 60; ++row) {
    text += c10::str("abc"[row % 3], ",", row % 9 == 0 ? "" : std::to_string(20 + row), ",",
                     row % 2, "\n");
  }
  (void)folder.write("people.csv", text);
  on_device("train people.csv --layers 5 --epochs 2 --out typed.pt");
  expect_same("score typed.pt people.csv --out scores.csv", "mean_score", 1e-3);
  expect_same("complete typed.pt people.csv --steps 8 --out filled.csv", "filled_cells", 0);
  expect_same("couplings typed.pt --out pairs.csv", "pairs", 0);
  on_device("evaluate typed.pt people.csv --method ais --temperatures 10 --chains 4");
  on_device("sample typed.pt --given kind=b --count 3 --steps 8 --out drawn.csv");
  EXPECT_THAT(folder.read("drawn.csv"), ::testing::MatchesRegex("kind,age,rooms\n(b,[^\n]*\n){3}"));
  on_device("finetune typed.pt people.csv - --label-column rooms --epochs 2 --out classifier.pt");
}

TEST_F(DeviceProgram, WorksOnDirectedNetworks) {
  for (const std::string kind :
       {"sbn", "sbn --targets labels.npy", "gaussian --targets labels.npy"}) {
    const bool has_targets = kind != "sbn";
    on_device("train rows.npy --layers 3 --epochs 2 --out net.pt --model " + kind);
    expect_same(c10::str("evaluate net.pt rows.npy", has_targets ? " --targets labels.npy" : ""),
                "log_likelihood", 0.01);
    on_device("features net.pt rows.npy --out top.npy");
    on_device(c10::str("sample net.pt --count 2 --out drawn.npy", has_targets ? " rows.npy" : ""));
  }
}

#ifdef BNDBM_STAND_IN

// Each rank's stand-in refuses all GPUs but one.
TEST_F(DeviceProgram, EachRankTakesAGpuOfItsOwn) {
  if (std::string_view(BNDBM_MPIEXEC).empty()) {
    GTEST_SKIP() << "the program was built without MPI";
  }
  const Outcome outcome = run_in(
      folder,
      std::string(kTwoRanks) +
          "sh -c 'BNDBM_TEST_DEVICE=cuda:${OMPI_COMM_WORLD_RANK:-$PMI_RANK} bndbm_on_stand_in "
          "train rows.npy --layers 4 --epochs 1 --device cuda --out two.pt'");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

#endif

}  // namespace
}  // namespace bndbm::testing
