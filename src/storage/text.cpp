#include "src/storage/text.h"

#include <c10/util/Exception.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

namespace bndbm {

std::string loose_form(const std::string& name) {
  constexpr double kLargestExact = 1e15;
  const std::optional<double> number = finite_number(name);
  return number && std::abs(*number) < kLargestExact ? fmt::format("{}", *number)
                                                     : lower_case(name);
}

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

bool is_missing(std::string_view text) {
  constexpr std::array<std::string_view, 8> kWords{"",  "na",   "n/a", "#n/a",
                                                   "?", "null", "nan", "<na>"};
  return text.size() <= 4 && std::ranges::count(kWords, lower_case(text)) > 0;
}

void check_utf8(const std::string& text, const char* remedy) {
  const nlohmann::json json = text;
  try {
    json.dump();
  } catch (const nlohmann::json::type_error&) {
    TORCH_CHECK(false, "the text ",
                json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace).substr(0, 60),
                " is not UTF-8; ", remedy);
  }
}

NameIndex::NameIndex(const std::vector<std::string>& names) {
  const auto add = [](auto& places, const std::string& key, int64_t place) {
    if (const auto [entry, is_new] = places.try_emplace(key, place); !is_new) {
      entry->second.reset();
    }
  };
  for (int64_t place = 0; place < std::ssize(names); ++place) {
    add(exact_, names[place], place);
    add(loose_, loose_form(names[place]), place);
  }
}

std::optional<int64_t> NameIndex::find(const std::string& name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) {
    return found->second;
  }
  const auto found = loose_.find(loose_form(name));
  return found == loose_.end() ? std::nullopt : found->second;
}

}  // namespace bndbm
