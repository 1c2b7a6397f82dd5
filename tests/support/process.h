#pragma once

#include "tests/support/support.h"

namespace bndbm::testing {

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// Runs a shell command in `folder`, with the built programs on its PATH.
Outcome run_in(const Folder& folder, const std::string& command);

/// The command that runs `script`, a file under tests/.
std::string python(const std::string& script);

bool python_has(const std::string& module);

}  // namespace bndbm::testing
