#pragma once

#include <nlohmann/json.hpp>

#include "tests/support/process.h"

namespace bndbm::testing {

using nlohmann::json;

/// Open MPI is told that root and few cores are fine, and to keep to shared memory.
constexpr const char* kTwoRanks =
    "env OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
    "OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_btl=self,vader '" BNDBM_MPIEXEC "' -n 2 ";

class Program : public ::testing::Test {
 protected:
  void SetUp() override {
    write_data(rows, folder.path("rows.npy"));
    save(model, folder.path("model.pt"));
  }

  json result_of(const std::string& arguments) {
    const bool has_seed = arguments.find("--seed") != std::string::npos;
    const Outcome outcome =
        run_in(folder, c10::str("bndbm ", arguments, " --json",
                                has_seed ? "" : c10::str(" --seed ", test_seed())));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    said = outcome.err;
    return json::parse(outcome.out);
  }

  // One line that gives the cause, and no file touched.
  void expect_refusal(const std::string& command, int status, const std::string& cause) {
    const auto names = folder.names();
    const std::string before = folder.read("model.pt");
    const Outcome outcome = run_in(folder, command);
    EXPECT_EQ(outcome.status, status) << command;
    EXPECT_THAT(outcome.err,
                ::testing::MatchesRegex("((epoch|bndbm: warning:) [^\n]*\n)*bndbm: [^\n]*\n"));
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(outcome.out, "");
    EXPECT_EQ(folder.names(), names);
    EXPECT_TRUE(folder.read("model.pt") == before);
  }

  [[nodiscard]] Tensor table(const std::string& name) const {
    return read_data(folder.path(name)).rows.tensor();
  }

  Folder folder;
  std::string said;  ///< On standard error, by the last `result_of`.
  Tensor rows = bars_and_stripes(3, 10);
  DBM model = trained_model(DBMOptions({9, 5, 3}));
};

}  // namespace bndbm::testing
