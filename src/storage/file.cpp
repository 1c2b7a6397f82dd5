#include "src/storage/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>

namespace bndbm {
namespace {

namespace fs = std::filesystem;

std::string last_error() { return std::generic_category().message(errno); }

void for_each_piece(gzFile file, const Inspector& visit) {
  std::string piece(1 << 20, '\0');
  for (int status = Z_OK;;) {
    const int count = gzread(file, piece.data(), piece.size());
    gzerror(file, &status);
    TORCH_CHECK(status != Z_ERRNO, "cannot be read: ", last_error());
    TORCH_CHECK(status == Z_OK, "the gzip data is cut off or damaged; get the file again");
    if (count <= 0) {
      return;
    }
    visit(std::string_view(piece).substr(0, count));
  }
}

Bytes unpacked(gzFile file, bool can_rewind, const Inspector& inspect) {
  const auto content = std::make_shared<std::string>();
  size_t size = 0;
  for_each_piece(file, [&](std::string_view piece) {
    inspect(piece);
    size += piece.size();
    content->append(can_rewind ? "" : piece);
  });
  TORCH_CHECK(size > 0, "the file is empty; check the step that wrote it");
  inspect({});
  if (can_rewind) {
    content->reserve(size);
    gzrewind(file);
    for_each_piece(file, [&](std::string_view piece) { content->append(piece); });
  }
  return {*content, content};
}

}  // namespace

Bytes map_file(int descriptor, size_t size) {
  void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
  TORCH_CHECK(start != MAP_FAILED, "cannot be mapped into memory: ", last_error());
  return {{static_cast<const char*>(start), size},
          std::shared_ptr<void>(start, [size](void* first) { munmap(first, size); }),
          true};
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      return false;
    }
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

Inspector size_limit(int gibibytes) {
  return [gibibytes, size = size_t{0}](std::string_view piece) mutable {
    size += piece.size();
    TORCH_CHECK(size <= static_cast<size_t>(gibibytes) << 30, "its content passes the limit of ",
                gibibytes, " GiB for such a file");
  };
}

Bytes read_file(const fs::path& path, const Inspector& inspect) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  TORCH_CHECK(descriptor >= 0, "cannot be opened: ", last_error());
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzdopen(descriptor, "rb"), gzclose);
  const bool regular = fs::is_regular_file(path);
  if (!regular || gzdirect(file.get()) == 0 || fs::is_empty(path)) {
    return unpacked(file.get(), regular, inspect);
  }
  Bytes bytes = map_file(descriptor, lseek(descriptor, 0, SEEK_END));
  // A huge file comes whole, so that an inspector can refuse or allow it by its size.
  const size_t piece = bytes.view.size() > size_t{1} << 30 ? bytes.view.size() : size_t{4} << 20;
  for (size_t first = 0; first < bytes.view.size(); first += piece) {
    inspect(bytes.view.substr(first, piece));
    release_pages(bytes.view.substr(first, piece));
  }
  inspect({});
  return bytes;
}

void release_pages(std::string_view part) {
  const size_t offset = reinterpret_cast<uintptr_t>(part.data()) % getpagesize();
  madvise(const_cast<char*>(part.data()) - offset, part.size() + offset, MADV_DONTNEED);
}

Draft::Draft(const fs::path& target, bool sole_writer) : name_(target.string()) {
  static std::atomic<int> drafts = 0;
  std::error_code ignored;
  // Renaming would replace a link, and not the file that it points to.
  target_ = fs::is_symlink(target, ignored) ? fs::weakly_canonical(target) : target;
  TORCH_CHECK(fs::is_regular_file(target_, ignored) || !fs::exists(target_, ignored),
              "cannot write ", name_, ": it is a folder or a device; name a file");
  struct stat old{};
  const bool replaces = stat(target_.c_str(), &old) == 0;
  // The mode counts for root too, whom the system would let write.
  TORCH_CHECK(!replaces || ((old.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) != 0 &&
                            access(target_.c_str(), W_OK) == 0),
              "cannot write ", name_, ": it is read-only; make it writable, or choose a new name");
  path_ =
      target_.string() + (sole_writer ? "" : c10::str(".", getpid(), "-", drafts++)) + ".partial";
  descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
                     replaces ? S_IRUSR | S_IWUSR : 0666);
  require(descriptor_ >= 0);
  if (replaces) {
    // Only root may keep the owner, and some file systems have neither owners nor modes.
    std::ignore = fchown(descriptor_, geteuid() == 0 ? old.st_uid : geteuid(), old.st_gid);
    fchmod(descriptor_, old.st_mode & ACCESSPERMS);
  }
}

Draft::~Draft() {
  close(descriptor_);
  unlink(path_.c_str());
}

const Draft& Draft::append(std::string_view bytes) const {
  require(write_all(descriptor_, bytes));
  return *this;
}

void Draft::commit() const {
  require(fsync(descriptor_) == 0 && rename(path_.c_str(), target_.c_str()) == 0);
}

void Draft::require(bool succeeded) const {
  TORCH_CHECK(succeeded, "cannot write ", name_, ": ", last_error(),
              "; check that its folder exists, is writable and has room");
}

WriterLock::WriterLock(const fs::path& target)
    : path_(fs::weakly_canonical(fs::absolute(target)).string() + ".lock") {
  // The last holder may have removed the file that we then locked, and a third made it anew.
  for (struct stat held{}, named{}; descriptor_ < 0 || fstat(descriptor_, &held) != 0 ||
                                    stat(path_.c_str(), &named) != 0 ||
                                    held.st_ino != named.st_ino;) {
    close(descriptor_);
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    TORCH_CHECK(descriptor_ >= 0, "cannot write ", target.string(), ": ", last_error(),
                "; check that its folder exists, is writable and has room");
    // A file system that has no locks gives another error, and cannot be guarded.
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      close(descriptor_);
      TORCH_CHECK(false, target.string(),
                  ": another run is writing this checkpoint; stop it, or choose another name");
    }
  }
}

WriterLock::~WriterLock() {
  unlink(path_.c_str());
  close(descriptor_);
}

uint32_t checksum(std::string_view bytes, uint32_t before) {
  return bytes.empty()
             ? before
             : crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

}  // namespace bndbm
