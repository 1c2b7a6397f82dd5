#include "src/io/file.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <memory>
#include <system_error>

namespace bndbm {
namespace {

namespace fs = std::filesystem;

std::string last_error() { return std::generic_category().message(errno); }

// A new file beside its target, which is removed unless it is committed.
class Draft {
 public:
  explicit Draft(const fs::path& target) : name_(target.string()) {
    static std::atomic<int> drafts = 0;
    std::error_code ignored;
    // Renaming would replace a link, and not the file that it points to.
    target_ = fs::is_symlink(target, ignored) ? fs::weakly_canonical(target) : target;
    TORCH_CHECK(fs::is_regular_file(target_, ignored) || !fs::exists(target_, ignored),
                "cannot write ", name_, ": it is a folder or a device; name a file");
    path_ = c10::str(target_.string(), ".", getpid(), "-", drafts++, ".partial");
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    require(descriptor_ >= 0);
  }

  ~Draft() {
    close(descriptor_);
    unlink(path_.c_str());
  }

  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  void commit(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
      require(written >= 0 || errno == EINTR);
      bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
    require(fsync(descriptor_) == 0 && rename(path_.c_str(), target_.c_str()) == 0);
  }

 private:
  void require(bool succeeded) const {
    TORCH_CHECK(succeeded, "cannot write ", name_, ": ", last_error(),
                "; check that its folder exists, is writable and has room");
  }

  std::string name_;
  fs::path target_;
  std::string path_;
  int descriptor_;
};

}  // namespace

std::string read_file(const fs::path& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  TORCH_CHECK(file, "cannot be opened: ", last_error());
  constexpr int kChunk = 1 << 20;
  std::string bytes;
  std::error_code unknown;
  const uintmax_t stored = fs::file_size(path, unknown);
  bytes.reserve(unknown ? 0 : stored + kChunk);
  for (int count = kChunk; count == kChunk;) {
    const size_t size = bytes.size();
    bytes.resize(size + kChunk);
    count = gzread(file.get(), bytes.data() + size, kChunk);
    bytes.resize(size + std::max(count, 0));
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  TORCH_CHECK(status != Z_ERRNO, "cannot be read: ", last_error());
  TORCH_CHECK(status == Z_OK, "the gzip data is cut off or damaged; get the file again");
  TORCH_CHECK(!bytes.empty(), "the file is empty; check the step that wrote it");
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) { Draft(path).commit(bytes); }

void check_writable(const fs::path& path) { const Draft draft(path); }

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

}  // namespace bndbm
