#pragma once

#include "src/cli/command.h"

namespace bndbm::cli {

/// The options of `bndbm train` that only a Boltzmann machine has.
class DbmFlags {
 public:
  void declare(Arguments& arguments, TrainOptions& training);

  /// The library's defaults for the data, and over them what the command line gives.
  [[nodiscard]] DBMOptions options_for(const Dataset& data, const std::vector<int64_t>& hidden,
                                       Kind kind, NegativePhase chosen) const;

  [[nodiscard]] Dataset read(const std::string& path, ReadOptions options) const;

  std::optional<NegativePhase> phase;
  std::optional<std::string> weights;
  std::optional<std::string> pictures;
  std::optional<int64_t> passes;
  std::optional<bool> is_gaussian;

 private:
  std::vector<std::string> types_;
  std::vector<std::string> ignored_;
  DBMOptions model_{std::vector<int64_t>()};
  std::vector<int64_t> normalized_;
  std::optional<bool> learn_scale_;
};

}  // namespace bndbm::cli
