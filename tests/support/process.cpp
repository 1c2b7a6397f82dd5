#include "tests/support/process.h"

#include <fmt/format.h>
#include <sys/wait.h>

namespace bndbm::testing {

Outcome run_in(const Folder& folder, const std::string& command) {
  const Folder streams;
  const std::string line =
      fmt::format("cd '{}' && PATH='{}':$PATH && ({}) >'{}' 2>'{}'", folder.path(""), BNDBM_BIN,
                  command, streams.path("out"), streams.path("err"));
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
  return {WEXITSTATUS(status), streams.read("out"), streams.read("err")};
}

std::string python(const std::string& script) {
  return fmt::format("'{}' '{}/{}'", BNDBM_PYTHON, BNDBM_TESTS, script);
}

bool python_has(const std::string& module) {
  return run_in(Folder(), fmt::format("'{}' -c 'import {}'", BNDBM_PYTHON, module)).status == 0;
}

}  // namespace bndbm::testing
