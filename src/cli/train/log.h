#pragma once

#include <fstream>

#include "src/cli/command.h"

namespace bndbm::cli {

/// One JSON object for each epoch, kept for the report and written as it comes if there is a file.
class EpochLog {
 public:
  /// A run that `resumes` keeps the file's lines up to the place where it goes on.
  EpochLog(std::optional<std::string> path, bool resumes);

  void add(const Json& line);

  [[nodiscard]] const std::vector<Json>& lines() const { return lines_; }

 private:
  std::optional<std::string> path_;
  std::ofstream file_;
  std::vector<Json> lines_;
  std::vector<std::streamoff> earlier_sizes_{0};  // The bytes of the first 0, 1, 2... lines found.
};

}  // namespace bndbm::cli
