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

std::string cell_place(const std::string& cell, int64_t line, size_t column) {
  return c10::str("line ", line, ", column ", column + 1, " holds '", cell.substr(0, 40), "'");
}

}  // namespace

std::optional<float> value_of(const std::string& cell) {
  double value = 0;
  const char* end = cell.data() + cell.size();
  const auto parsed = std::from_chars(cell.data() + (cell.starts_with('+') ? 1 : 0), end, value);
  if (parsed.ec == std::errc() && parsed.ptr == end) {
    return static_cast<float>(value);
  }
  if (const size_t comma = cell.find(','); comma != std::string::npos) {
    return cell.find_first_of(".,", comma + 1) == std::string::npos
               ? value_of(std::string(cell).replace(comma, 1, "."))
               : std::nullopt;
  }
  const std::string word = lower_case(cell);
  if (word == "true" || word == "false") {
    return word == "true" ? 1 : 0;
  }
  if (word.empty() || word == "na" || word == "n/a" || word == "#n/a" || word == "null" ||
      word == "?") {
    return NAN;
  }
  return std::nullopt;
}

Values::Values(int64_t count, char separator)
    : values_(at::empty({count}, at::kByte)),
      bytes_(values_.data_ptr<uint8_t>()),
      separator_(separator) {}

void Values::add(const std::string& cell, int64_t line, size_t column) {
  const std::optional<float> value = value_of(cell);
  TORCH_CHECK(
      value, cell_place(cell, line, column),
      ", which is not a number; correct it, or name a column of labels with --label-column");
  if (const size_t at = cell.find_first_of(".,"); at != std::string::npos) {
    Mark& mark = cell[at] == ',' ? comma_ : point_;
    if (!may_group_thousands(cell, at)) {
      mark.decimal = true;
    } else if (mark.doubt.empty()) {
      mark.doubt = cell_place(cell, line, column);
    }
  }
  if (floats_ == nullptr && !(*value >= 0 && *value <= 255 && *value == std::floor(*value))) {
    const at::Tensor wider = at::empty(values_.sizes(), at::kFloat);
    wider.narrow(0, 0, count_).copy_(values_.narrow(0, 0, count_));
    values_ = wider;
    floats_ = values_.data_ptr<float>();
  }
  TORCH_INTERNAL_ASSERT(count_ < values_.numel());
  if (floats_ != nullptr) {
    floats_[count_++] = *value;
  } else {
    bytes_[count_++] = static_cast<uint8_t>(*value);
  }
}

at::Tensor Values::finish() const {
  const auto settle = [](const Mark& mark, bool is_decimal) {
    TORCH_CHECK(mark.doubt.empty() || is_decimal, mark.doubt,
                ", which may be a decimal or have a thousands separator; save the file with "
                "decimal points and no thousands separators");
  };
  settle(comma_, !point_.seen() && (comma_.decimal || separator_ == ';'));
  settle(point_, !comma_.seen());
  return values_.narrow(0, 0, count_);
}

}  // namespace bndbm
