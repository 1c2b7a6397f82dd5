#pragma once

#include "src/cli/command.h"

namespace bndbm::cli {

/// The options of `train` that make a convolutional model.
class ConvFlags {
 public:
  void declare(Arguments& arguments);

  /// Throws if the command line has an option that such a model would ignore.
  static void check_usage(const Arguments& arguments, bool searches);

  [[nodiscard]] bool has_patch() const { return patch_.has_value(); }
  [[nodiscard]] ConvOptions options_for(const Dataset& data,
                                        const std::vector<int64_t>& filters) const;

 private:
  std::optional<int64_t> patch_;
  std::optional<int64_t> side_;
  ConvOptions model_{0, 0};
};

}  // namespace bndbm::cli
