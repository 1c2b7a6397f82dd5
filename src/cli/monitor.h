#pragma once

#include <fstream>

#include "src/cli/command.h"

namespace bndbm::cli {

/// Measures a model as it trains, for the log and the report. It leaves training's randomness
/// alone.
class Monitor {
 public:
  /// `valid` may be undefined. The log, if there is one, gets each line as it is measured.
  Monitor(DBM model, const at::Tensor& train, at::Tensor valid,
          const std::optional<std::string>& log);

  /// Adds a line for the epoch that has just ended. Returns the held-out measure in words, if any.
  std::string measure(const Progress& progress, double seconds);

  [[nodiscard]] const std::vector<Json>& lines() const { return lines_; }

 private:
  DBM model_;
  at::Tensor train_;
  at::Tensor valid_;
  std::ofstream log_;
  std::vector<Json> lines_;
};

}  // namespace bndbm::cli
