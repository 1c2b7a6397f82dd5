// How a user's columns or pixels become a model's units.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace bndbm {

/// The values that a model takes.
struct ValueRange {
  double least = 0;
  double most = 1;
  bool gaps = false;  ///< Whether NaN may stand for a missing value.

  static constexpr ValueRange finite() {
    return {std::numeric_limits<float>::lowest(), std::numeric_limits<float>::max()};
  }
  [[nodiscard]] constexpr ValueRange with_gaps() const { return {least, most, true}; }
  bool operator==(const ValueRange&) const = default;
};

/// Stands for a class or a state that a row does not give. It is PyTorch's `ignore_index`.
constexpr int64_t kMissing = -100;

/// What a model remembers of the data that it was trained on. It is saved with the model, and later
/// files are read by it, whatever they hold.
struct Schema {
  std::vector<std::string> columns = {};  ///< The name of each unit, in order, or empty.
  std::vector<int64_t> image_shape = {};  ///< The height and width of a row's picture, or empty.
  /// What a file's values are divided by, and what those of an array of bytes are. Both are unset
  /// unless the schema came from a file.
  std::optional<double> scale = {};
  std::optional<double> byte_scale = {};
  /// The words for 0 and 1, such as "no" and "yes", by the number of each column that has any.
  std::map<int64_t, std::array<std::string, 2>> spellings = {};

  bool operator==(const Schema&) const = default;
};

}  // namespace bndbm

/// As TORCH_ARG, for an option that is a field of one of the options' schemas.
#define BNDBM_SCHEMA_ARG(name, field)                     \
 public:                                                  \
  auto& name(decltype(field) value) {                     \
    (field) = std::move(value);                           \
    return *this;                                         \
  }                                                       \
  const decltype(field)& name() const { return (field); } \
  decltype(field)& name() { return (field); }             \
  static_assert(true)
