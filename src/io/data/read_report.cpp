#include <bndbm/io/read_report.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace bndbm {
namespace {

std::vector<std::string> skipped_parts(const ReadReport& report) {
  std::vector<std::string> parts;
  for (const auto& [count, what] :
       {std::pair<int64_t, const char*>(report.title_lines, "title line"),
        {report.footer_lines, "footer line"},
        {report.blank_lines, "blank line"},
        {report.empty_rows, "empty row"},
        {report.unlabelled_rows, "unlabelled row"},
        {report.stray_files, "stray file"},
        {std::ssize(report.ignored_columns), "column"}}) {
    if (count > 0) {
      parts.push_back(fmt::format("{} {}{}", count, what, count > 1 ? "s" : ""));
    }
  }
  if (!report.ignored_columns.empty()) {
    parts.back() += fmt::format(" ('{}')", fmt::join(report.ignored_columns, "', '"));
  }
  return parts;
}

}  // namespace

bool ReadReport::skipped_any() const { return !skipped_parts(*this).empty(); }

std::vector<std::string> ReadReport::messages() const {
  std::vector<std::string> all = warnings;
  if (skipped_any()) {
    all.insert(all.begin(), fmt::format("skipped {}", fmt::join(skipped_parts(*this), ", ")));
  }
  for (std::string& message : all) {
    message = fmt::format("{}: {}", file, message);
  }
  return all;
}

}  // namespace bndbm
