#include "src/io/data/cells.h"

#include <ATen/ATen.h>

#include <charconv>

#include "src/storage/file.h"

namespace bndbm {
namespace {

// As in 1,234 or -12.345, but not in 0.123 or 1234.567.
bool may_group_thousands(const std::string& number, size_t mark) {
  const size_t first = number.find_first_not_of("+-");
  return mark > first && mark - first <= 3 && number[first] != '0' && number.size() == mark + 4 &&
         number.find_first_not_of("0123456789", mark + 1) == std::string::npos;
}

// Each word for 0 stands before that for 1.
constexpr std::array<std::string_view, 14> kWords{"no", "yes", "No", "Yes", "NO", "YES", "n",
                                                  "y",  "N",   "Y",  "f",   "t",  "F",   "T"};

// The place of a cell's very word, or else of the one in lower case.
std::optional<size_t> word_number(const std::string& cell) {
  auto found = std::ranges::find(kWords, cell);
  found = found != kWords.end() ? found : std::ranges::find(kWords, lower_case(cell));
  return found != kWords.end() ? std::optional<size_t>(found - kWords.begin()) : std::nullopt;
}

}  // namespace

std::string cell_place(const std::string& cell, int64_t line, size_t column) {
  return c10::str(line < 0 ? "row " : "line ", std::abs(line), ", column ", column + 1, " holds '",
                  cell.substr(0, 40), "'");
}

std::optional<std::array<std::string, 2>> spelling_of(const std::string& cell) {
  const std::optional<size_t> number = word_number(cell);
  if (!number) {
    return std::nullopt;
  }
  return {{std::string(kWords.at(*number / 2 * 2)), std::string(kWords.at(*number / 2 * 2 + 1))}};
}

std::optional<double> number_of(const std::string& cell) {
  double value = 0;
  const char* end = cell.data() + cell.size();
  const auto parsed = std::from_chars(cell.data() + (cell.starts_with('+') ? 1 : 0), end, value);
  if (parsed.ec == std::errc() && parsed.ptr == end) {
    return value;
  }
  const size_t comma = cell.find(',');
  return comma != std::string::npos && cell.find_first_of(".,", comma + 1) == std::string::npos
             ? number_of(std::string(cell).replace(comma, 1, "."))
             : std::nullopt;
}

std::optional<float> value_of(const std::string& cell) {
  if (const std::optional<double> number = number_of(cell)) {
    return static_cast<float>(*number);
  }
  const std::string word = lower_case(cell);
  if (word == "true" || word == "false") {
    return word == "true" ? 1 : 0;
  }
  if (is_missing(word)) {
    return NAN;
  }
  if (const std::optional<size_t> number = word_number(word)) {
    return *number % 2;
  }
  return std::nullopt;
}

void DecimalMarks::see(const std::string& number, int64_t line, size_t column) {
  if (const size_t at = number.find_first_of(".,"); at != std::string::npos) {
    Mark& mark = number[at] == ',' ? comma_ : point_;
    if (!may_group_thousands(number, at)) {
      mark.decimal = true;
    } else if (mark.doubt.empty()) {
      mark.doubt = cell_place(number, line, column);
    }
  }
}

char DecimalMarks::settle(char separator) const {
  const auto check = [](const Mark& mark, bool is_decimal) {
    TORCH_CHECK(mark.doubt.empty() || is_decimal, mark.doubt,
                ", which may be a decimal or have a thousands separator; save the file with "
                "decimal points and no thousands separators");
  };
  check(comma_, !point_.seen() && (comma_.decimal || separator == ';'));
  check(point_, !comma_.seen());
  return comma_.seen() && !point_.seen() ? ',' : '.';
}

Values::Values(int64_t count, char separator)
    : values_(at::empty({count}, at::kByte)),
      bytes_(values_.data_ptr<uint8_t>()),
      capacity_(count),
      separator_(separator) {}

bool Values::add(const std::string& cell, int64_t line, size_t column) {
  TORCH_INTERNAL_ASSERT(count_ < capacity_);
  // Most large tables hold nothing but small whole numbers.
  if (floats_ == nullptr) {
    const char* end = cell.data() + cell.size();
    const auto parsed = std::from_chars(cell.data(), end, bytes_[count_]);
    if (parsed.ec == std::errc() && parsed.ptr == end) {
      ++count_;
      return true;
    }
  }
  const std::optional<float> value = value_of(cell);
  if (!value) {
    return false;
  }
  marks_.see(cell, line, column);
  if (floats_ == nullptr && !(*value >= 0 && *value <= 255 && *value == std::floor(*value))) {
    const at::Tensor wider = at::empty(values_.sizes(), at::kFloat);
    wider.narrow(0, 0, count_).copy_(values_.narrow(0, 0, count_));
    values_ = wider;
    floats_ = values_.data_ptr<float>();
  }
  if (floats_ != nullptr) {
    has_gaps_ |= std::isnan(*value);
    floats_[count_++] = *value;
  } else {
    bytes_[count_++] = static_cast<uint8_t>(*value);
  }
  return true;
}

at::Tensor Values::finish() const {
  marks_.settle(separator_);
  return values_.narrow(0, 0, count_);
}

}  // namespace bndbm
