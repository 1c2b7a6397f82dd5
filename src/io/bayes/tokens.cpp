#include "src/io/bayes/tokens.h"

#include <algorithm>

#include "src/io/data/records.h"
#include "src/storage/file.h"

namespace bndbm {

BifTokens::BifTokens(std::string_view text) : rest_(without_byte_order_mark(text)) { take(0); }

// Also moves past the blanks and comments that follow.
void BifTokens::take(size_t length) {
  line_taken_ = line_;
  do {
    length = std::min(length, rest_.size());
    line_ += std::ranges::count(rest_.substr(0, length), '\n');
    rest_.remove_prefix(length);
    if (rest_.starts_with("/*")) {
      const size_t end = rest_.find("*/", 2);
      TORCH_CHECK(end != std::string_view::npos, "line ", line_, ": a comment is never closed");
      length = end + 2;
    } else {
      length = rest_.starts_with("//") ? rest_.find_first_of("\r\n")
                                       : rest_.find_first_not_of(" \t\r\n");
    }
  } while (length > 0 && !rest_.empty());
}

std::string_view BifTokens::peek(std::string_view delimiters) const {
  if (rest_.starts_with('"')) {
    const size_t end = rest_.find('"', 1);
    TORCH_CHECK(end != std::string_view::npos, "line ", line_, ": a quote is never closed");
    return rest_.substr(0, end + 1);
  }
  return rest_.substr(0, std::max<size_t>(rest_.find_first_of(delimiters), 1));
}

bool BifTokens::accept(std::string_view token) {
  const bool found = peek().size() == token.size() && lower_case(peek()) == token;
  if (found) {
    take(token.size());
  }
  return found;
}

void BifTokens::expect(std::string_view token) {
  TORCH_CHECK(accept(token), "line ", line_, ": expected '", token, "', got ",
              at_end() ? "the end of the file" : c10::str("'", peek().substr(0, 40), "'"),
              rest_.substr(0, 80).find("\u00A0") == std::string_view::npos
                  ? ""
                  : "; a no-break space is near, so replace it by a plain one");
}

BifList BifTokens::list(std::string_view delimiters, size_t left) {
  BifList list;
  const auto extend = [](std::vector<std::string>& items, bool continues, const std::string& joint,
                         const std::string& word) {
    continues ? items.back().append(joint).append(word) : items.emplace_back(word);
  };
  bool after_word = false;
  int64_t open_brackets = 0;
  for (const char* last_end = nullptr; rest_.size() > left;) {
    const std::string_view token = peek(delimiters).substr(0, rest_.size() - left);
    const bool quoted = token[0] == '"';
    if (token != "," && !quoted && delimiters.find(token[0]) != std::string_view::npos) {
      break;
    }
    if (token != ",") {
      const std::string& word =
          list.words.emplace_back(quoted ? token.substr(1, token.size() - 2) : token);
      check_name(word);
      extend(list.phrases, after_word, " ", word);
      const bool is_spaced = last_end != token.data();
      extend(list.intervals, after_word || open_brackets > 0,
             after_word  ? " "
             : is_spaced ? ", "
                         : ",",
             word);
      for (const char c : quoted ? "" : token) {
        open_brackets += (c == '(' || c == '[' ? 1 : 0) - (c == ')' || c == ']' ? 1 : 0);
      }
    }
    after_word = token != ",";
    last_end = token.data() + token.size();
    take(token.size());
  }
  return list;
}

BifList BifTokens::row_states() {
  BifTokens ahead = *this;
  size_t left = 0;
  while (!ahead.at_end() && ahead.peek() != ";") {
    left = ahead.peek() == ")" ? ahead.rest_.size() : left;
    ahead.take(ahead.peek().size());
  }
  return list(kStateDelimiters, left);
}

void BifTokens::check_name(const std::string& word) const {
  if (std::ranges::any_of(word, [](unsigned char c) { return c >= 0x80; })) {
    about_file(c10::str("line ", line_), [&] { check_utf8(word); });
  }
}

void BifTokens::skip_properties() {
  while (accept("property")) {
    size_t end = 0;
    for (bool quoted = false; end < rest_.size() && (quoted || rest_[end] != ';'); ++end) {
      quoted ^= rest_[end] == '"';
    }
    take(end);
    expect(";");
  }
}

}  // namespace bndbm
