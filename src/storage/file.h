// Files in and out, as bytes.
#pragma once

#include <c10/util/Exception.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "src/storage/text.h"

namespace bndbm {

/// Read-only bytes, which stay valid while a copy of `owner` lives.
struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
  bool is_mapped = false;
};

/// The first `size` bytes of an open file, which may then be closed.
Bytes map_file(int descriptor, size_t size);

/// Returns false, with `errno` set, if it fails.
bool write_all(int descriptor, std::string_view bytes);

/// Lets the system take back the memory of a `part` of a mapped file, which stays readable.
void release_pages(std::string_view part);

/// Sees a file's content piece by piece and then an empty piece, and throws to refuse it.
using Inspector = std::function<void(std::string_view piece)>;

/// Refuses content of more than `gibibytes`.
Inspector size_limit(int gibibytes);

/// A plain file is mapped. A gzipped one is decompressed once for `inspect`, and only then into
/// memory. A pipe is inspected as it is read.
Bytes read_file(const std::filesystem::path& path, const Inspector& inspect = size_limit(16));

/// A new file beside its target, which it replaces at once if it is committed: a reader, or a
/// crash, sees the old content or the new. The target keeps its mode, and is refused if that is
/// read-only.
class Draft {
 public:
  /// A target with a `sole_writer` always has the same draft, so killed runs do not pile them up.
  explicit Draft(const std::filesystem::path& target, bool sole_writer = false);
  ~Draft();
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const Draft& append(std::string_view bytes) const;  // NOLINT(modernize-use-nodiscard)
  void commit() const;

 private:
  void require(bool succeeded) const;

  std::string name_;
  std::filesystem::path target_;
  std::string path_;
  int descriptor_;
};

/// Makes its holder the only writer of `target`, by a lock on a file beside it. The system frees
/// the lock of a process that is killed.
class WriterLock {
 public:
  explicit WriterLock(const std::filesystem::path& target);
  ~WriterLock();
  WriterLock(const WriterLock&) = delete;
  WriterLock& operator=(const WriterLock&) = delete;

 private:
  std::string path_;
  int descriptor_ = -1;
};

inline void write_file(const std::filesystem::path& path, std::string_view bytes) {
  Draft(path).append(bytes).commit();
}

/// Throws now if `write_file` could not create the file.
inline void check_writable(const std::filesystem::path& path) { const Draft draft(path); }

/// The CRC-32 of `bytes`, continuing from that of the bytes `before`.
uint32_t checksum(std::string_view bytes, uint32_t before = 0);

/// The extension with its dot, in lower case.
std::string extension_of(const std::filesystem::path& path);

/// Runs `work`, and puts the file's name before the message of any error.
template <typename Work>
auto about_file(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const c10::ValueError&) {
    throw;  // The options are at fault, and not the file.
  } catch (const c10::Error& error) {
    TORCH_CHECK(false, path.string(), ": ", error.what_without_backtrace());
  }
}

}  // namespace bndbm
