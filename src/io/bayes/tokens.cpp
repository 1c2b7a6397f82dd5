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

std::string_view BifTokens::peek() const {
  if (rest_.starts_with('"')) {
    const size_t end = rest_.find('"', 1);
    TORCH_CHECK(end != std::string_view::npos, "line ", line_, ": a quote is never closed");
    return rest_.substr(0, end + 1);
  }
  return rest_.substr(0, std::max<size_t>(rest_.find_first_of(kBifDelimiters), 1));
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
              at_end() ? "the end of the file" : c10::str("'", peek().substr(0, 40), "'"));
}

BifList BifTokens::list() {
  BifList list;
  for (bool continues = false; !at_end();) {
    const std::string_view token = peek();
    const bool quoted = token[0] == '"';
    if (token == ",") {
      continues = false;
    } else if (quoted || kBifDelimiters.find(token[0]) == std::string_view::npos) {
      const std::string& word =
          list.words.emplace_back(quoted ? token.substr(1, token.size() - 2) : token);
      std::string& phrase =
          continues ? list.phrases.back().append(" ") : list.phrases.emplace_back();
      phrase += word;
      continues = true;
    } else {
      break;
    }
    take(token.size());
  }
  return list;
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
