#include "src/cli/train/log.h"

#include "src/storage/file.h"

namespace bndbm::cli {

EpochLog::EpochLog(std::optional<std::string> path, bool resumes) : path_(std::move(path)) {
  std::ifstream earlier(resumes ? path_.value_or("") : "");
  // A killed run may have left half a line.
  for (std::string text; std::getline(earlier, text);) {
    if (const Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
        line.contains("epoch")) {
      lines_.push_back(line);
    }
  }
}

void EpochLog::add(const Json& line) {
  while (!lines_.empty() && lines_.back()["epoch"] >= line["epoch"]) {
    lines_.pop_back();
  }
  lines_.push_back(line);
  if (!path_) {
    return;
  }
  const size_t written = file_.is_open() ? lines_.size() - 1 : 0;
  if (!file_.is_open()) {
    file_.open(*path_);
  }
  for (const Json& unwritten : c10::ArrayRef(lines_).slice(written)) {
    file_ << unwritten.dump() << '\n';
  }
  if (!file_.flush()) {
    warn("the log cannot be written; training goes on without it");
    path_.reset();
  }
}

}  // namespace bndbm::cli
