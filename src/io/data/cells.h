// What the cells of a table mean as numbers.
#pragma once

#include <ATen/core/Tensor.h>
#include <bndbm/schema.h>

#include <optional>
#include <string>

namespace bndbm {

/// The number that a cell holds, with a decimal point or comma. It may be infinite or NaN.
std::optional<double> number_of(const std::string& cell);

/// A cell's value: NaN if it is missing, and nothing if it is text.
std::optional<float> value_of(const std::string& cell);

/// If a cell is a word such as "yes" or "N", the words for 0 and for 1 in its style.
std::optional<std::array<std::string, 2>> spelling_of(const std::string& cell);

inline bool is_text(const std::string& cell) { return !value_of(cell); }

/// What stands for a line where a table is in memory, and has only rows. Those count from 0.
constexpr int64_t line_of_row(int64_t row) { return -1 - row; }

/// Such as "line 2, column 1 holds 'x'", or with a `line_of_row` "row 2, column 1 holds 'x'".
std::string cell_place(const std::string& cell, int64_t line, size_t column);

/// The points and commas in a table's numbers.
class DecimalMarks {
 public:
  void see(const std::string& number, int64_t line, size_t column);

  /// The table's decimal mark. Throws if a comma or a point may be a thousands separator.
  char settle(char separator) const;  // NOLINT(modernize-use-nodiscard)

 private:
  struct Mark {
    bool decimal = false;  // Whether a number shows that it is the decimal mark.
    std::string doubt;     // The first place where it could as well group thousands.

    [[nodiscard]] bool seen() const { return decimal || !doubt.empty(); }
  };

  Mark comma_;
  Mark point_;
};

/// Collects a table's values, as bytes for as long as all of them are whole numbers up to 255.
class Values {
 public:
  Values(int64_t count, char separator);

  /// Returns false if the cell is not a number.
  [[nodiscard]] bool add(const std::string& cell, int64_t line, size_t column);

  [[nodiscard]] at::Tensor finish() const;

  [[nodiscard]] bool has_gaps() const { return has_gaps_; }
  [[nodiscard]] float last() const {
    return floats_ != nullptr ? floats_[count_ - 1] : static_cast<float>(bytes_[count_ - 1]);
  }

 private:
  at::Tensor values_;
  uint8_t* bytes_;
  float* floats_ = nullptr;
  int64_t capacity_;
  int64_t count_ = 0;
  bool has_gaps_ = false;
  char separator_;
  DecimalMarks marks_;
};

}  // namespace bndbm
