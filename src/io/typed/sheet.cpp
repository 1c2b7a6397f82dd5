#include "src/io/typed/sheet.h"

#include <unordered_set>

#include "src/io/data/body.h"
#include "src/io/data/cells.h"
#include "src/io/data/columns.h"
#include "src/io/data/frame.h"
#include "src/io/typed/heading.h"
#include "src/io/typed/notation.h"
#include "src/nn/schema.h"

namespace bndbm {
namespace {

class RowFinder final : public RowReader {
 public:
  RowFinder(const Outline& outline, bool starts_with_ids, const ReadOptions& options)
      : outline_(outline), starts_with_ids_(starts_with_ids) {
    for (const ColumnType& type : options.schema().value_or(Schema()).types) {
      for (const std::string& state : type.states) {
        states_.insert(lower_case(state));
      }
    }
  }

  // At the end of a table, lone text that is no state is a footer that a spreadsheet has padded.
  bool is_remark(const Cells& cells) const override {
    if (cells.size() != outline_.width) {
      return static_cast<size_t>(std::ranges::count_if(cells, is_text)) == filled(cells);
    }
    return std::ssize(is_row) > outline_.last_line && outline_.last_line > 0 && is_text(cells[0]) &&
           !date_of(cells[0]) && !starts_with_ids_ && !states_.contains(lower_case(cells[0]));
  }

  void add(const Cells& cells, int64_t line) override {
    is_row.resize(line);
    is_row.push_back(true);
    last_name = cells[0];
    has_gaps_ =
        has_gaps_ || std::ranges::any_of(c10::ArrayRef(cells).slice(0, outline_.used), is_missing);
    if (std::ssize(states_) < kMostStates) {
      states_.insert(lower_case(cells[0]));
    }
  }

  bool has_gaps() const override { return has_gaps_; }
  void restart() override { is_row.clear(); }

  std::vector<bool> is_row;
  std::string last_name;

 private:
  const Outline& outline_;
  bool starts_with_ids_;
  std::unordered_set<std::string> states_;
  bool has_gaps_ = false;
};

Cells names_for(const Cells& header, size_t count) {
  Cells names = header;
  while (names.size() < count) {
    names.push_back(std::to_string(names.size() + 1));
  }
  return names;
}

class FileSheet final : public Sheet {
 public:
  FileSheet(Bytes file, const ReadOptions& options, ReadReport& report)
      : file_(std::move(file)), start_(file_) {
    const Outline outline = outline_of(start_, /*is_typed=*/true);
    header = read_typed_heading(start_, outline, options, report);
    const bool starts_with_ids =
        !header.empty() && (is_id_name(header[0]) || options.id_column() == header[0]);
    RowFinder finder(outline, starts_with_ids, options);
    read_body(start_, outline.width, finder, report);
    doubt_last_row(finder.last_name, report);
    is_row_ = std::move(finder.is_row);
    rows = std::ranges::count(is_row_, true);

    const int64_t expected = options.schema() ? std::ssize(options.schema()->types) : 0;
    const size_t count = columns_in_use(header, outline, ReadOptions().width(expected));
    header.resize(header.empty() ? 0 : count);
    names = names_for(header, count);
  }

  void for_each_row(const Visit& visit) const override {
    Records records = start_;
    for (Cells cells; records.next(cells) && records.line() < std::ssize(is_row_);) {
      if (is_row_[records.line()]) {
        visit(cells, records.line());
      }
    }
  }

  bool is_gap(const std::string& cell) const override { return is_missing(cell); }
  char separator() const override { return start_.separator(); }

 private:
  Bytes file_;
  Records start_;
  std::vector<bool> is_row_;  // By line.
};

class FrameSheet final : public Sheet {
 public:
  explicit FrameSheet(const Frame& frame) : frame_(frame) {
    check_frame(frame);
    header = header_of(frame);
    names = names_for(header, frame.size());
    rows = frame[0].size();
  }

  void for_each_row(const Visit& visit) const override {
    constexpr int64_t kRowsAtOnce = 500;
    Cells cells(frame_.size());
    for (int64_t first = 0; first < rows; first += kRowsAtOnce) {
      const int64_t count = std::min(kRowsAtOnce, rows - first);
      std::vector<Cells> columns =
          c10::fmap(frame_, [&](const Column& one) { return cells_of(one, first, count); });
      for (int64_t row = 0; row < count; ++row) {
        for (size_t place = 0; place < cells.size(); ++place) {
          cells[place] = std::move(columns[place][row]);
        }
        visit(cells, line_of_row(first + row));
      }
    }
  }

  bool is_gap(const std::string& cell) const override { return cell.empty(); }
  char separator() const override { return ','; }

 private:
  const Frame& frame_;
};

}  // namespace

std::unique_ptr<const Sheet> sheet_of(const Content& content, const ReadOptions& options,
                                      ReadReport& report) {
  if (const Frame* frame = frame_in(content)) {
    return std::make_unique<FrameSheet>(*frame);
  }
  return std::make_unique<FileSheet>(std::get<Bytes>(content), options, report);
}

}  // namespace bndbm
