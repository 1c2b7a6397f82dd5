// Pipes, full disks, closed streams and launchers, and what is said of skipped lines.
#include "tests/cli/program.h"

namespace bndbm::testing {
namespace {

TEST_F(Program, ReadsPipesAsFiles) {
  write_data(rows, folder.path("rows.csv"));
  const std::string train = "bndbm train --layers 4 --epochs 2 ";
  const Outcome outcome =
      run_in(folder, train + "rows.csv --out file.pt && bash -c '" + train +
                         "<(cat rows.csv) --out pipe.pt && cat rows.npy | bndbm features <(cat "
                         "model.pt) /dev/stdin --out f.npy'");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(same_tensors(*load(folder.path("pipe.pt")), *load(folder.path("file.pt"))));
  EXPECT_TRUE(table("f.npy").equal(model->forward(rows)));
}

TEST_F(Program, FailsWhenItsOutputIsLost) {
  for (const char* command : {"bndbm info model.pt >/dev/full", "bndbm info model.pt --json >&-",
                              "bndbm --help >/dev/full"}) {
    expect_refusal(command, 1, "cannot write to standard output");
  }
  // The model fits in the limit on a file's size, and the log does not.
  const Outcome outcome = run_in(
      folder,
      "ulimit -f 8; bndbm train rows.npy --layers 4 --epochs 100 --log log --out m.safetensors");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write all of the log"));
  EXPECT_TRUE(load(folder.path("m.safetensors"))->initialized.item<bool>());
}

TEST_F(Program, TrainsWithAClosedStandardError) {
  const std::string train = "bndbm train rows.npy --layers 4 --epochs 2 --resume --log log ";
  for (const char* ending :
       {"--checkpoint a --out a.pt 2>&-", "--checkpoint b --out b.pt 2>/dev/full"}) {
    EXPECT_EQ(run_in(folder, train + ending).status, 0);
    EXPECT_THAT(folder.read("log"), ::testing::MatchesRegex("(\\{[^\n]*\n){2}"));
  }
  EXPECT_TRUE(same_tensors(*load(folder.path("a.pt")), *load(folder.path("b.pt"))));
}

TEST_F(Program, CountsWhatItSkipsOnceInBothStreams) {
  (void)folder.write("table.csv", "Title\na,b,kind\n0,1,x\n\n1,0,y\n1,1,NA\nThe end\n");
  result_of("train table.csv --label-column kind --layers 3 --epochs 1 --out m.pt");
  const json found = result_of("probe m.pt table.csv - table.csv - --label-column kind");
  EXPECT_EQ(said,
            "bndbm: warning: table.csv: skipped 1 title line, 1 footer line, 1 blank line\n"
            "bndbm: warning: table.csv: skipped 1 unlabelled row\n");
  EXPECT_EQ(found["raw_accuracy"], 100);
  EXPECT_EQ(found["skipped"][0]["footer_lines"], 1);
  EXPECT_EQ(found["skipped"][1]["unlabelled_rows"], 1);
  EXPECT_EQ(result_of("features m.pt table.csv --ids --out f.csv")["skipped"][0]["columns"],
            json({"kind"}));
  EXPECT_THAT(folder.read("f.csv"), ::testing::StartsWith("id,feature_1,"));
}

TEST_F(Program, UnderALauncherWorksAsOneJobOrRefuses) {
  for (const std::string launcher :
       {"OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_RANK=0 ", "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0 ",
        "SLURM_NTASKS=2 PMIX_RANK=0 ", "SLURM_NTASKS=2 SLURM_STEP_ID=0 "}) {
    expect_refusal(launcher + "bndbm features model.pt rows.npy --out f.npy", 2, "--alone");
    EXPECT_EQ(run_in(folder, launcher + "bndbm info model.pt --alone").status, 0);
  }
  expect_refusal("SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0 bndbm train rows.npy --out m.pt", 1,
                 "--alone");
  EXPECT_EQ(run_in(folder, "SLURM_NTASKS=2 SLURM_PROCID=0 bndbm info model.pt").status, 0)
      << "a batch script is one process";
}

}  // namespace
}  // namespace bndbm::testing
