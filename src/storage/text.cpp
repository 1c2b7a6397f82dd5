#include "src/storage/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace bndbm {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

std::optional<double> finite_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const bool whole = error == std::errc() && end == text.end();
  return whole && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

}  // namespace bndbm
