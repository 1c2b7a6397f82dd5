#include "src/workflow/log.h"

namespace bndbm {

EpochLog::EpochLog(std::optional<std::filesystem::path> path, bool resumes)
    : path_(std::move(path)) {
  std::ifstream earlier(resumes ? path_.value_or("") : "");
  // A killed run may have left half a line.
  for (std::string text; std::getline(earlier, text) && !earlier.eof();) {
    if (const Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
        line.contains("epoch")) {
      lines_.push_back(line);
      sizes_.push_back(earlier.tellg());
    }
  }
}

void EpochLog::add(const Json& line) {
  const bool is_appending = file_.is_open() && lines_.back()["epoch"] < line["epoch"];
  while (!lines_.empty() && lines_.back()["epoch"] >= line["epoch"]) {
    lines_.pop_back();
  }
  lines_.push_back(line);
  if (!path_ || failed_) {
    return;
  }
  if (!file_.is_open()) {
    file_.open(*path_, std::ios::app);
  }
  // Earlier lines stay in place: writing them again would lose them to a kill in between.
  std::error_code not_cut;
  sizes_.resize(lines_.size());
  if (!is_appending) {
    std::filesystem::resize_file(*path_, sizes_.back(), not_cut);
  }
  const std::string text = line.dump() + '\n';
  file_ << text;
  sizes_.push_back(sizes_.back() + std::ssize(text));
  failed_ = not_cut || !file_.flush();
}

void EpochLog::check() const {
  TORCH_CHECK(!failed_, "cannot write all of the log ", path_->string(),
              ", though training went on to its end; check that its disk has room");
}

}  // namespace bndbm
