#include "src/cli/notices.h"

#include <cstdio>

#include "src/cli/train/world.h"

namespace bndbm::cli {
namespace {

std::vector<ReadReport>& reports() {
  static std::vector<ReadReport> all;
  return all;
}

}  // namespace

void say(const std::string& text) { std::fputs(text.c_str(), stderr); }

void warn(const std::string& message) { say("bndbm: warning: " + message + "\n"); }

void announce(const ReadReport& report) {
  const std::vector<std::string> messages = report.messages();
  if (launched_rank() == 0 && std::ranges::count(reports(), messages, &ReadReport::messages) == 0) {
    reports().push_back(report);
    std::ranges::for_each(messages, warn);
  }
}

void add_announced(Json& result) {
  for (const ReadReport& report : reports()) {
    if (report.skipped_any()) {
      result["skipped"].push_back({{"file", report.file},
                                   {"title_lines", report.title_lines},
                                   {"footer_lines", report.footer_lines},
                                   {"blank_lines", report.blank_lines},
                                   {"empty_rows", report.empty_rows},
                                   {"unlabelled_rows", report.unlabelled_rows},
                                   {"stray_files", report.stray_files},
                                   {"columns", report.ignored_columns}});
    }
    for (const std::string& warning : report.warnings) {
      result["warnings"].push_back(report.file + ": " + warning);
    }
  }
}

}  // namespace bndbm::cli
