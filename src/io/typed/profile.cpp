#include "src/io/typed/profile.h"

#include <fmt/format.h>

#include <cstring>

#include "src/io/data/cells.h"
#include "src/io/data/columns.h"
#include "src/io/typed/bins.h"
#include "src/io/typed/notation.h"
#include "src/nn/schema.h"

namespace bndbm {
namespace {

constexpr size_t kMostStatesUnasked = 1000;
constexpr size_t kValuesSampled = 32'768;
// So many distinct cells can be a category, whatever they look like.
constexpr size_t kFewStates = 20;

// Such as "id", "store_id" and "PassengerId", but not "paid".
bool names_ids(const std::string& name) {
  const std::string end = name.substr(name.size() - std::min<size_t>(name.size(), 3));
  const bool has_suffix =
      end.size() == 3 && lower_case(end).ends_with("id") &&
      (end.find_first_of("_ .-") == 0 || (end[0] >= 'a' && end[0] <= 'z' && end[1] == 'I'));
  return is_id_name(name) || has_suffix;
}

// Such as "$1,200", "15 %" and "12/31/2026".
bool is_dressed_number(const std::string& cell) {
  return cell.find_first_of("0123456789") != std::string::npos &&
         std::ranges::none_of(lower_case(cell), [](char c) { return c >= 'a' && c <= 'z'; });
}

// "flu" is "FLU", but "Aa" is not "AA".
bool has_one_meaning(const std::string& cell) { return cell.size() > 2 || !is_text(cell); }

// Numbers by their value, no before yes, and text in its own order.
void sort_states(Cells& states) {
  std::ranges::sort(states, {}, [](const std::string& state) {
    return std::pair(value_of(state).value_or(INFINITY), state);
  });
}

}  // namespace

// NOLINTNEXTLINE(bugprone-random-generator-seed): one file must always give the same bins.
Profile::Profile(std::string name, size_t place, std::optional<ColumnKind> kind)
    : name_(std::move(name)),
      place_(place),
      kind_(kind),
      most_counted_(kind == ColumnKind::Category ? kMostStates : kMostStatesUnasked),
      decimals_(kMostDecimals) {}

void Profile::see(const std::string& cell, int64_t line) {
  ++cells_;
  if (is_counted()) {
    ++counts_[cell];
  }
  if (const std::optional<double> number = finite_number_of(cell)) {
    see_value(*number);
    const size_t mark = cell.find_first_of(".,");
    const bool has_decimals =
        mark != std::string::npos && cell.find_first_of("eE") == std::string::npos;
    decimals_ = std::min<int64_t>(decimals_, has_decimals ? cell.size() - mark - 1 : 0);
    has_leading_zeros_ |= cell.size() > 1 && cell[0] == '0' &&
                          cell.find_first_not_of("0123456789") == std::string::npos;
  } else if (const std::optional<Date> date = date_of(cell); date && dates_ == values_) {
    see_value(date->seconds);
    ++dates_;
    date_format_ = date_format_.size() < std::strlen(date->format) ? date->format : date_format_;
  } else if (first_text_.empty()) {
    first_text_ = cell_place(cell, line, place_);
  }
}

// Reservoir sampling: each value is as likely as any other to be kept.
void Profile::see_value(double value) {
  least_ = std::min(least_, value);
  most_ = std::max(most_, value);
  is_whole_ &= value == std::floor(value);
  if (const uint64_t slot = random_() % ++values_; sample_.size() < kValuesSampled) {
    sample_.push_back(value);
  } else if (slot < kValuesSampled) {
    sample_[slot] = value;
  }
}

std::optional<double> Profile::largest_byte() const {
  const bool are_bytes = values_ == cells_ && is_whole_ && least_ >= 0 && most_ <= UINT8_MAX;
  return are_bytes ? std::optional(most_) : std::nullopt;
}

// Whole numbers that count the rows, or are mostly distinct under such a name.
bool Profile::holds_ids() const {
  const bool are_distinct = !is_counted() || 2 * std::ssize(counts_) > cells_;
  const bool counts_rows =
      (least_ == 0 || least_ == 1) && most_ - least_ + 1 == static_cast<double>(cells_) &&
      counts_.size() > kFewStates && (!is_counted() || std::ssize(counts_) == cells_);
  return values_ == cells_ && dates_ == 0 && is_whole_ &&
         (counts_rows || (are_distinct && names_ids(name_)));
}

// A few words among numbers are a slip, or someone's word for a gap. "3+" in a category is neither.
void Profile::check_no_stray_text() const {
  constexpr int64_t kMostStrayWords = 5;
  const int64_t texts = cells_ - values_;
  const int64_t words = std::ranges::count_if(
      counts_, [](const auto& one) { return !finite_number_of(one.first) && !date_of(one.first); });
  const bool has_many_numbers = counts_.size() - words > kFewStates;
  const bool is_stray = (texts == 1 && values_ >= 10) || 50 * texts < cells_ ||
                        (has_many_numbers && words <= kMostStrayWords);
  TORCH_CHECK(texts == 0 || !(kind_ ? kind_ == ColumnKind::Number : is_stray), first_text_,
              ", among ", dates_ > 0 ? "dates" : "numbers",
              "; correct it, empty it if it is a gap, or pass --types ", name_,
              "=category or --ignore ", name_);
}

std::optional<std::string> Profile::reason_to_ignore() const {
  if (cells_ == 0 || (!kind_ && holds_ids())) {
    return cells_ == 0 ? "empty" : "ids";
  }
  if (kind_ || (values_ == cells_ && !has_leading_zeros_)) {
    return std::nullopt;
  }
  const auto share_of = [&](const auto& is_such) {
    return static_cast<double>(std::ranges::count_if(
               counts_, [&](const auto& one) { return is_such(one.first); })) /
           static_cast<double>(counts_.size());
  };
  const bool is_varied = counts_.size() > kFewStates;
  if (is_varied && values_ < cells_ && share_of(is_dressed_number) > 0.9) {
    return "numbers or dates in an unknown form: " + first_text_;
  }
  const bool are_all_distinct = std::ssize(counts_) == cells_ && cells_ >= 8;
  if (are_all_distinct || (is_varied && 2 * std::ssize(counts_) > cells_)) {
    return share_of([](const std::string& cell) { return cell.find(' ') != std::string::npos; }) >
                   0.5
               ? "free text"
               : "ids";
  }
  return is_counted() ? std::nullopt
                      : std::optional(fmt::format("more than {} distinct cells", most_counted_));
}

ColumnType Profile::as_number() const {
  std::vector<double> values = sample_;
  if (std::ssize(values) < values_) {
    values.insert(values.end(), {least_, most_});
  }
  ColumnType type = binned(std::move(values));
  type.decimals = dates_ > 0 ? 0 : decimals_;
  type.date_format = date_format_;
  return type;
}

// Each state is spelled as most of its cells are.
ColumnType Profile::as_category(ReadReport& report) const {
  TORCH_CHECK(is_counted(), "its column '", name_, "' passes the limit of ", most_counted_,
              " states; pass --ignore ", name_);
  std::vector<std::pair<int64_t, std::string>> ranked;
  ranked.reserve(counts_.size());
  for (const auto& [cell, count] : counts_) {
    ranked.emplace_back(-count, as_name(cell));
  }
  std::ranges::sort(ranked);
  ColumnType type{ColumnKind::Category};
  std::unordered_map<std::string, std::string> spellings;
  std::string merged;
  for (const auto& [count, cell] : ranked) {
    const bool is_number = finite_number(cell).has_value();
    const bool may_merge = (is_number && !has_leading_zeros_) ||
                           (!is_number && kind_ != ColumnKind::Category && has_one_meaning(cell));
    const auto [first, is_new] = spellings.emplace(may_merge ? loose_form(cell) : " " + cell, cell);
    if (is_new) {
      type.states.push_back(cell);
    } else if (!is_number && merged.empty()) {
      merged = fmt::format("'{}' is taken as '{}'", cell, first->second);
    }
  }
  if (!merged.empty()) {
    report.warnings.push_back(fmt::format(
        "in the column '{0}', {1}, and so on; if letter case matters, pass --types {0}=category",
        name_, merged));
  }
  sort_states(type.states);
  TORCH_CHECK(kind_ != ColumnKind::Binary || type.states.size() <= 2, "its column '", name_,
              "' has ", type.states.size(), " states, so it is not binary; pass --types ", name_,
              "=category");
  type.kind = type.states.size() == 2 && kind_ != ColumnKind::Category ? ColumnKind::Binary
                                                                       : ColumnKind::Category;
  return type;
}

ColumnType Profile::type(ReadReport& report) const {
  check_no_stray_text();
  if (const std::optional<std::string> reason = reason_to_ignore()) {
    return {.reason = *reason};
  }
  const bool are_codes = has_leading_zeros_ || (names_ids(name_) && is_whole_ && dates_ == 0);
  const bool is_number =
      kind_ ? kind_ == ColumnKind::Number : values_ == cells_ && counts_.size() > 2 && !are_codes;
  return is_number && least_ < most_ ? as_number() : as_category(report);
}

}  // namespace bndbm
