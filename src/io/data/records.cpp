#include "src/io/data/records.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "src/storage/text.h"

namespace bndbm {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMostCells = 1'000'000;
constexpr int64_t kMostResidentBytes = 4 << 20;
constexpr const char* kFormulaStarts = "=+-@\t\r";

std::string_view trimmed(std::string_view text, std::string_view blanks = " \t") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

// In the order in which they win a tie: beside the first three, a comma is a decimal comma.
constexpr std::string_view kSeparators = ";\t|, ";

// How often each separator stands in a line, outside quotes. Spaces separate only numbers, so that
// a column of names keeps them.
std::array<size_t, kSeparators.size()> count_separators(std::string_view line) {
  std::array<size_t, kSeparators.size()> counts{};
  bool quoted = false;
  for (const char c : line) {
    quoted ^= c == '"';
    if (const size_t index = kSeparators.find(c); !quoted && index != kNowhere) {
      ++counts.at(index);
    }
  }
  const bool is_numbers = line.find_first_not_of("0123456789+-.eEnaNA\" ") == kNowhere;
  counts.back() = is_numbers && counts.back() > 0 ? 1 : 0;
  return counts;
}

// The one that parts the most of the last lines into equally many cells. No title or footer can
// outvote a table.
char find_separator(std::string_view text) {
  constexpr size_t kMostLines = 200;
  constexpr size_t kMostBytes = 1 << 20;
  std::map<std::pair<size_t, size_t>, int> votes;
  size_t bytes = 0;
  for (size_t lines = 0; lines < kMostLines && (lines < 10 || bytes < kMostBytes); ++lines) {
    text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
    const std::string_view line = text.substr(text.find_last_of("\r\n") + 1);
    const auto counts = count_separators(trimmed(line, " "));
    for (size_t index = 0; index < counts.size(); ++index) {
      votes[{index, counts.at(index)}] += counts.at(index) > 0 ? 1 : 0;
    }
    bytes += line.size();
    text.remove_suffix(line.size());
  }
  const auto best =
      std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  return best->second > 0 ? kSeparators[best->first.first] : ',';
}

}  // namespace

Records::Records(std::string_view text)
    : rest_(without_byte_order_mark(text)), separator_(find_separator(text)) {}

Records::Records(const Bytes& file) : Records(file.view) {
  resident_ = file.is_mapped ? rest_.data() : nullptr;
}

void Records::read_quoted(std::string& cell) {
  while (rest_.starts_with('"')) {
    const size_t end = rest_.find('"', 1);
    TORCH_CHECK(end != kNowhere, "line ", record_line_, " opens a quote that is never closed");
    cell += rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    if (rest_.starts_with('"')) {
      cell += '"';
    }
  }
  next_line_ += std::ranges::count(cell, '\n');
}

// Returns whether another cell follows in this record.
bool Records::read_cell(std::string& cell) {
  const auto skip_spaces = [this] {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
  };
  skip_spaces();
  read_quoted(cell);
  const auto length = static_cast<size_t>(
      std::ranges::find_if(rest_,
                           [&](char c) { return c == separator_ || c == '\n' || c == '\r'; }) -
      rest_.begin());
  cell += trimmed(rest_.substr(0, length));
  rest_.remove_prefix(length);
  if (rest_.starts_with(separator_)) {
    rest_.remove_prefix(1);
    skip_spaces();
    if (separator_ != ' ' || !(rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r')) {
      return true;
    }
  }
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<size_t>(rest_.size(), 1));
  ++next_line_;
  return false;
}

bool Records::next(Cells& cells) {
  if (rest_.empty()) {
    return false;
  }
  if (resident_ != nullptr && rest_.data() - resident_ > kMostResidentBytes) {
    release_pages({resident_, static_cast<size_t>(rest_.data() - resident_)});
    resident_ = rest_.data();
  }
  cells.clear();
  record_line_ = next_line_;
  const std::string_view start = rest_;
  while (read_cell(cells.emplace_back())) {
    TORCH_CHECK(cells.size() < kMostCells, "line ", record_line_, " passes the limit of ",
                kMostCells, " cells");
  }
  // pandas writes the one empty cell of a row as a pair of quotes.
  if (cells.size() == 1 && cells[0].empty() && !trimmed(start.substr(0, 2)).starts_with('"')) {
    cells.clear();
  }
  return true;
}

size_t filled(const Cells& cells) {
  return cells.size() - std::ranges::count(cells, 0U, &std::string::size);
}

std::string text_cell(std::string_view text) {
  // No number is a formula, nor are signs alone.
  const std::string_view digits = text.substr(text.find_first_of("+-") == 0 ? 1 : 0);
  const bool is_harmless = digits.find_first_not_of("0123456789.,") == kNowhere ||
                           finite_number(digits) || text.find_first_not_of("+-") == kNowhere;
  std::string cell = text.find_first_of(kFormulaStarts) == 0 && !is_harmless ? "'" : "";
  for (const char c : text) {
    cell.append(c == '"' ? 2 : 1, c);
  }
  return text.find_first_of(",;|\t\"\r\n") == kNowhere ? cell : '"' + cell + '"';
}

std::string without_guard(const std::string& cell) {
  return cell.starts_with('\'') && cell.find_first_of(kFormulaStarts) == 1 ? cell.substr(1) : cell;
}

std::string as_name(const std::string& cell) {
  check_utf8(cell);
  return without_guard(cell);
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

}  // namespace bndbm
