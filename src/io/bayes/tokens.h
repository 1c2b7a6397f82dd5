// The words and signs of a BIF file.
#pragma once

#include <c10/util/Exception.h>

#include <string>
#include <string_view>
#include <vector>

namespace bndbm {

/// What ends a word that is not in quotes.
constexpr std::string_view kBifDelimiters = "{}()[],;|\" \t\r\n";

/// The same in a list of states, whose names may hold brackets and bars.
constexpr std::string_view kStateDelimiters = "{},;\" \t\r\n";

/// A list whose items are parted by spaces, by commas, or by those commas that stand in no
/// brackets, as in the interval (0, 10].
struct BifList {
  std::vector<std::string> words;
  std::vector<std::string> phrases;
  std::vector<std::string> intervals;

  /// The first of those that gives the expected count, or else `phrases`.
  [[nodiscard]] const std::vector<std::string>& of_size(size_t expected) const {
    return words.size() == expected ? words : intervals.size() == expected ? intervals : phrases;
  }
};

class BifTokens {
 public:
  explicit BifTokens(std::string_view text);

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  /// Takes the next token if it is this sign, or this keyword in any letter case.
  bool accept(std::string_view token);
  void expect(std::string_view token);

  /// The words up to the next sign that is not a comma.
  BifList list() { return list(kBifDelimiters, 0); }
  /// The states of a declaration, and those of a row, which end at its last closing parenthesis.
  BifList states() { return list(kStateDelimiters, 0); }
  BifList row_states();

  /// Skips any `property` statements, whose text is free.
  void skip_properties();

  /// Throws, naming the line of the last token taken.
  template <typename... Parts>
  void require(bool holds, const Parts&... parts) const {
    TORCH_CHECK(holds, "line ", line_taken_, ": ", parts...);
  }

 private:
  [[nodiscard]] std::string_view peek(std::string_view delimiters = kBifDelimiters) const;
  // Leaves at least the last `left` characters of the text.
  BifList list(std::string_view delimiters, size_t left);
  void take(size_t length);
  void check_name(const std::string& word) const;

  std::string_view rest_;
  int64_t line_ = 1;
  int64_t line_taken_ = 1;
};

}  // namespace bndbm
