// What a column's cells say about its type.
#pragma once

#include <bndbm/io/read_report.h>
#include <bndbm/schema.h>

#include <random>
#include <unordered_map>

namespace bndbm {

/// Takes the same memory however many cells it sees.
class Profile {
 public:
  /// For the column of that `name` and `place`, whose `kind` the user may have given.
  Profile(std::string name, size_t place, std::optional<ColumnKind> kind);

  /// A cell that is no gap.
  void see(const std::string& cell, int64_t line);

  /// Throws if the cells leave a doubt, or do not fit the given kind.
  [[nodiscard]] ColumnType type(ReadReport& report) const;

  /// Whether all cells are whole numbers from 0 to 255, and if so the largest.
  [[nodiscard]] std::optional<double> largest_byte() const;

 private:
  void see_value(double value);
  [[nodiscard]] bool is_counted() const { return counts_.size() <= most_counted_; }
  [[nodiscard]] bool holds_ids() const;
  void check_no_stray_text() const;
  [[nodiscard]] std::optional<std::string> reason_to_ignore() const;
  [[nodiscard]] ColumnType as_number() const;
  [[nodiscard]] ColumnType as_category(ReadReport& report) const;

  std::string name_;
  size_t place_;
  std::optional<ColumnKind> kind_;
  size_t most_counted_;
  std::unordered_map<std::string, int64_t>
      counts_;  // Of each distinct cell, until they are too many.
  int64_t cells_ = 0;

  int64_t values_ = 0;  // The cells that are numbers or dates.
  int64_t dates_ = 0;
  std::vector<double> sample_;
  std::mt19937_64 random_;
  double least_ = INFINITY;
  double most_ = -INFINITY;
  int64_t decimals_;  // The fewest that any number is written with.
  bool is_whole_ = true;
  bool has_leading_zeros_ = false;
  std::string date_format_;
  std::string first_text_;  // With its place.
};

}  // namespace bndbm
