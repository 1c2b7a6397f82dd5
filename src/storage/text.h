// The ways in which two pieces of a user's text count as the same.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace bndbm {

std::string lower_case(std::string_view text);

/// The value, if all of `text` is one.
std::optional<double> finite_number(std::string_view text);

/// Whether a cell is empty, or one of the usual words for that, such as NA.
bool is_missing(std::string_view text);

/// Throws, with the `remedy`, unless `text` is UTF-8.
void check_utf8(
    const std::string& text,
    const char* remedy = "save the file as UTF-8, which a spreadsheet calls \"CSV UTF-8\"");

/// What `name` shares with all that differ from it only in letter case or in how a number is
/// written.
std::string loose_form(const std::string& name);

/// Finds names in a list, each in constant time.
class NameIndex {
 public:
  explicit NameIndex(const std::vector<std::string>& names);

  /// The place of the one entry that is `name` or, failing that, has its `loose_form`.
  [[nodiscard]] std::optional<int64_t> find(const std::string& name) const;

 private:
  // A key that several entries have gives no place.
  std::unordered_map<std::string, std::optional<int64_t>> exact_;
  std::unordered_map<std::string, std::optional<int64_t>> loose_;
};

}  // namespace bndbm
