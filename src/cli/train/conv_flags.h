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
  /// The `saved` model or else a new one, and the pictures of `path` as it takes them.
  [[nodiscard]] std::pair<ConvDBM, Dataset> start(const std::optional<AnyModel>& saved,
                                                  const std::string& path,
                                                  const ReadOptions& reading,
                                                  const std::vector<int64_t>& filters,
                                                  std::optional<int64_t> passes) const;

 private:
  std::optional<int64_t> patch_;
  std::optional<int64_t> side_;
  ConvOptions model_{0, 0};
};

}  // namespace bndbm::cli
