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
      earlier_sizes_.push_back(earlier.tellg());
    }
  }
}

void EpochLog::add(const Json& line) {
  while (!lines_.empty() && lines_.back()["epoch"] >= line["epoch"]) {
    lines_.pop_back();
  }
  lines_.push_back(line);
  if (!path_ || failed_) {
    return;
  }
  std::error_code not_cut;
  if (!file_.is_open()) {
    // Earlier lines stay in place: writing them again would lose them to a kill in between.
    file_.open(*path_, std::ios::app);
    std::filesystem::resize_file(*path_, earlier_sizes_[lines_.size() - 1], not_cut);
  }
  file_ << line.dump() << '\n';
  failed_ = not_cut || !file_.flush();
}

void EpochLog::check() const {
  TORCH_CHECK(!failed_, "cannot write all of the log ", path_->string(),
              ", though training went on to its end; check that its disk has room");
}

}  // namespace bndbm
