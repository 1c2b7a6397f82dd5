#include "src/io/typed/notation.h"

#include <fmt/format.h>

#include <cmath>
#include <ctime>

#include "src/io/data/cells.h"
#include "src/nn/schema.h"

namespace bndbm {
namespace {

std::string format_date(double seconds, const char* format) {
  constexpr double kLatest = 1e12;
  const auto time = static_cast<time_t>(std::clamp(seconds, -kLatest, kLatest));
  std::tm parts{};
  std::array<char, 40> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, gmtime_r(&time, &parts))};
}

}  // namespace

std::optional<double> finite_number_of(const std::string& cell) {
  const std::optional<double> number = number_of(cell);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<Date> date_of(const std::string& cell) {
  if (cell.size() < 10 || cell.size() > 20 || cell[0] < '0' || cell[0] > '9') {
    return std::nullopt;
  }
  for (const char* format : kDateFormats) {
    std::tm parts{};
    if (strptime(cell.c_str(), format, &parts) == cell.c_str() + cell.size()) {
      // The way back shows a day that does not exist.
      const auto seconds = static_cast<double>(timegm(&parts));
      return format_date(seconds, format) == cell ? std::optional(Date{seconds, format})
                                                  : std::nullopt;
    }
  }
  return std::nullopt;
}

int64_t decimals_of(double value) {
  constexpr double kMostDigits = 1e15;
  double power = 1;
  for (int64_t decimals = 0; decimals <= kMostDecimals; ++decimals) {
    if (std::abs(value) * power < kMostDigits && std::round(value * power) / power == value) {
      return decimals;
    }
    power *= 10;
  }
  return kMostDecimals + 1;
}

std::string format_value(double value, const ColumnType& type, char mark) {
  if (!type.date_format.empty()) {
    return format_date(value, type.date_format.c_str());
  }
  const int64_t decimals = std::max(decimals_of(value), type.decimals);
  // Adding 0 turns -0 into 0.
  std::string text = decimals > kMostDecimals ? fmt::format("{}", value)
                                              : fmt::format("{:.{}f}", value + 0, decimals);
  std::ranges::replace(text, '.', mark);
  return text;
}

}  // namespace bndbm
