#include "src/storage/scratch.h"

#include <fcntl.h>
#include <unistd.h>

namespace bndbm {
namespace {

void require_scratch(bool succeeded, const std::string& folder) {
  TORCH_CHECK(succeeded, "cannot keep a temporary file in ", folder, ": ",
              std::generic_category().message(errno), "; set TMPDIR to a folder that has room");
}

}  // namespace

Scratch::Scratch() : folder_(std::filesystem::temp_directory_path()) {
  std::string name = folder_ + "/bndbm-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  require_scratch(descriptor_ >= 0, folder_);
  unlink(name.c_str());
}

Scratch::~Scratch() { close(descriptor_); }

int64_t Scratch::append(std::string_view bytes) {
  require_scratch(write_all(descriptor_, bytes), folder_);
  return std::exchange(size_, size_ + std::ssize(bytes));
}

void Scratch::read(int64_t start, void* to, size_t count) const {
  require_scratch(pread(descriptor_, to, count, start) == static_cast<ssize_t>(count), folder_);
}

}  // namespace bndbm
