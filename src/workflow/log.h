#pragma once

#include <filesystem>
#include <fstream>

#include "src/storage/stored.h"

namespace bndbm {

/// One JSON object for each epoch, kept for the report and written as it comes if there is a file.
class EpochLog {
 public:
  /// A run that `resumes` keeps the file's lines up to the place where it goes on.
  EpochLog(std::optional<std::filesystem::path> path, bool resumes);

  /// A line that cannot be written is no reason to lose the run, so only `check` throws for it.
  void add(const Json& line);
  void check() const;

  [[nodiscard]] const std::vector<Json>& lines() const { return lines_; }

 private:
  std::optional<std::filesystem::path> path_;
  std::ofstream file_;
  bool failed_ = false;
  std::vector<Json> lines_;
  std::vector<std::streamoff> sizes_{0};  // The bytes of the first 0, 1, 2... lines.
};

}  // namespace bndbm
