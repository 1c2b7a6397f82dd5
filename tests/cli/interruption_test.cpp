#include <fmt/format.h>

#include "tests/cli/program.h"

namespace bndbm::testing {
namespace {

const std::string kLongRun =
    "train rows.npy --layers 6,4 --batch-size 30 --threads 1 --epochs 300 --seed 5 ";
const std::string kResuming = "--checkpoint run --resume --log log --out broken.pt ";

// Starts the command, waits for it to write the checkpoint anew, and sends the signal after a
// delay.
std::string signalled(const std::string& command, const std::string& signal, double delay) {
  return fmt::format(
      "touch mark; {} & while [ -z \"$(find . -name run -newer mark)\" ] && kill -0 $!; do sleep "
      "0.002; done; "
      "sleep {}; kill -{} $!; wait $!",
      command, delay, signal);
}

TEST_F(Program, EndsExactlyAsAnUnbrokenRunAfterTwentyKills) {
  result_of(kLongRun + "--out whole.pt");
  const std::string command = "bndbm " + kLongRun + kResuming + "--checkpoint-seconds 0";
  int kills = 0;
  for (int round = 0; round < 20; ++round) {
    const Outcome outcome =
        run_in(folder, signalled(command, "KILL", 0.02 * torch::rand({}).item<double>()));
    EXPECT_THAT(outcome.err, HasSubstr(round == 0 ? "starts afresh" : "resuming"));
    kills += outcome.status == 128 + SIGKILL ? 1 : 0;
  }
  EXPECT_GE(kills, 10);
  result_of(kLongRun + kResuming);
  EXPECT_TRUE(same_tensors(*load(folder.path("broken.pt")), *load(folder.path("whole.pt"))));
  EXPECT_EQ(std::ranges::count(folder.read("log"), '\n'), 300);
  EXPECT_THAT(folder.names(), ::testing::Not(::testing::Contains(HasSubstr("run.partial"))));
}

TEST_F(Program, StopsAtASignalAndSaysHowToGoOn) {
  const std::string endless =
      "bndbm train rows.npy --layers 6 --epochs 1000000 --checkpoint-seconds 0.05 " + kResuming;
  for (const char* signal : {"TERM", "INT"}) {
    const Outcome outcome = run_in(folder, signalled(endless, signal, 0));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("go on with --resume"));
  }
  const std::string before = folder.read("run");
  EXPECT_THAT(run_in(folder, endless + "--seed 1").err, HasSubstr("seed was 0 and is 1"));
  // LLVM's OpenMP keeps 1 KiB in /dev/shm under the process's number. A lower limit leaves that
  // file empty, and the next process to get the number dies of SIGBUS.
  EXPECT_THAT(run_in(folder, "ulimit -f 2; " + endless).err, HasSubstr("cannot write run"));
  EXPECT_TRUE(folder.read("run") == before);
  expect_refusal("bndbm train rows.npy --resume --out x.pt", 2, "needs --checkpoint");
}

class Ranks : public Program {
 protected:
  void SetUp() override {
    if (std::string_view(BNDBM_MPIEXEC).empty()) {
      GTEST_SKIP() << "the program was built without MPI";
    }
    Program::SetUp();
  }

  const std::string launch = kTwoRanks;
};

TEST_F(Ranks, MatchOneProcessAndSpeakOnce) {
  const std::string step =
      "train rows.npy --layers 6,4 --batch-size 139 --chains 7 --epochs 1 --seed 5 --out ";
  result_of(step + "one.pt");
  const Outcome outcome =
      run_in(folder, launch + "bndbm " + step + "two.pt --json --checkpoint run");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(json::parse(outcome.out)["ranks"], 2);
  const auto flat = [&](const char* name) {
    return torch::nn::utils::parameters_to_vector(
        load(folder.path(name))->energy_parameters().weights);
  };
  EXPECT_TRUE(is_close(flat("two.pt"), flat("one.pt"), 1e-5));

  const Outcome refused = run_in(folder, launch + "bndbm train absent.npy --out x.pt");
  EXPECT_NE(refused.status, 0);
  EXPECT_EQ(refused.err.find("bndbm: "), refused.err.rfind("bndbm: absent.npy"));
}

TEST_F(Ranks, FinetuneOneModelAlsoWhenOnlyPmixNamesThem) {
  write_data(rows.slice(1, 0, 1), folder.path("labels.npy"));
  const std::string tune = "finetune model.pt rows.npy labels.npy --epochs 2 --seed 5 --out ";
  result_of(tune + "one.pt");
  for (const std::string as : {"", "env -u OMPI_COMM_WORLD_SIZE -u OMPI_COMM_WORLD_RANK "}) {
    const Outcome outcome = run_in(folder, c10::str(launch, as, "bndbm ", tune, "two.pt --json"));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(json::parse(outcome.out)["ranks"], 2);
    EXPECT_TRUE(is_close(load_classifier(folder.path("two.pt"))(rows),
                         load_classifier(folder.path("one.pt"))(rows), 1e-3));
  }
}

TEST_F(Ranks, EndWhenOneDies) {
  (void)folder.write("rank.sh", "echo $$ >pid$OMPI_COMM_WORLD_RANK$PMI_RANK; exec bndbm \"$@\"\n");
  const Outcome outcome =
      run_in(folder,
             "timeout 100 " + launch +
                 "sh rank.sh train rows.npy --layers 6 --epochs 1000000 --checkpoint-seconds 0.1 " +
                 kResuming +
                 "& while [ ! -e run ] && kill -0 $!; do sleep 0.05; done; kill -KILL $(cat pid1); "
                 "wait $!");
  EXPECT_EQ(outcome.status, 128 + SIGKILL) << outcome.err;
}

}  // namespace
}  // namespace bndbm::testing
