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

enum class ColumnKind : uint8_t {
  Binary,    ///< Two states, as one Bernoulli unit.
  Category,  ///< A softmax group with a unit for each state. A lone state needs none.
  Number,    ///< A softmax group with a unit for each bin. Dates are numbers of seconds.
  Ignored,
};

/// What stands for the training values in one bin of a number.
struct Bin {
  double mean = 0;
  std::vector<double> quantiles = {};  ///< Evenly spaced, from the least value to the greatest.
  double step = 0;                     ///< The values' rounding, or 0 for none.

  bool operator==(const Bin&) const = default;
};

struct ColumnType {
  ColumnKind kind = ColumnKind::Ignored;
  std::vector<std::string> states = {};
  std::vector<Bin> bins = {};
  std::vector<double> edges = {};  ///< Where each bin but the first begins.
  int64_t decimals = 0;            ///< Numbers are written with at least so many.
  std::string date_format = {};    ///< As `strftime` takes it, if the numbers are dates.
  std::string reason = {};         ///< Why the column is ignored, such as "ids".

  [[nodiscard]] int64_t count_states() const { return std::ssize(states) + std::ssize(bins); }
  [[nodiscard]] int64_t count_units() const {
    return count_states() < 2 ? 0 : kind == ColumnKind::Binary ? 1 : count_states();
  }
  bool operator==(const ColumnType&) const = default;
};

/// What a model remembers of the data that it was trained on. It is saved with the model, and later
/// files are read by it, whatever they hold.
struct Schema {
  std::vector<std::string> columns = {};  ///< The name of each column, in order, or empty.
  std::vector<int64_t> image_shape = {};  ///< The height and width of a row's picture, or empty.
  /// What a file's values are divided by, and what those of an array of bytes are. Both are unset
  /// unless the schema came from a file.
  std::optional<double> scale = {};
  std::optional<double> byte_scale = {};
  /// The words for 0 and 1, such as "no" and "yes", by the number of each column that has any.
  std::map<int64_t, std::array<std::string, 2>> spellings = {};
  /// The type of each column of a typed table, or of each place of an alignment. Without these, a
  /// column is one unit.
  std::vector<ColumnType> types = {};
  std::string alphabet = {};  ///< An alignment's letters, the gap sign first.
  /// A typed column that holds a classifier's labels, and so always counts as a gap.
  std::optional<std::string> label_column = {};
  /// Whether rows may have gaps, as those of typed columns always may.
  bool gaps = false;
  /// Whether the columns are any real values, which Gaussian units take once they are standardized.
  bool gaussian = false;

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
