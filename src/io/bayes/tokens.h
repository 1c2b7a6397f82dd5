// The words and signs of a BIF file.
#pragma once

#include <c10/util/Exception.h>

#include <string>
#include <string_view>
#include <vector>

namespace bndbm {

/// What ends a word that is not in quotes.
constexpr std::string_view kBifDelimiters = "{}()[],;|\" \t\r\n";

/// A list whose items are parted by commas, or by spaces if that gives the expected count.
struct BifList {
  std::vector<std::string> words;
  std::vector<std::string> phrases;

  [[nodiscard]] const std::vector<std::string>& of_size(size_t expected) const {
    return words.size() == expected ? words : phrases;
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
  BifList list();

  /// Skips any `property` statements, whose text is free.
  void skip_properties();

  /// Throws, naming the line of the last token taken.
  template <typename... Parts>
  void require(bool holds, const Parts&... parts) const {
    TORCH_CHECK(holds, "line ", line_taken_, ": ", parts...);
  }

 private:
  [[nodiscard]] std::string_view peek() const;
  void take(size_t length);

  std::string_view rest_;
  int64_t line_ = 1;
  int64_t line_taken_ = 1;
};

}  // namespace bndbm
