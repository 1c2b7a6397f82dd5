#pragma once

#include <string>

#include "src/storage/file.h"

namespace bndbm {

/// A file with no name in the temporary folder, for what must not take up memory.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  /// Returns where the bytes start.
  int64_t append(std::string_view bytes);

  /// Several threads may call it at once.
  void read(int64_t start, void* to, size_t count) const;

  /// All of it, mapped.
  [[nodiscard]] Bytes bytes() const { return map_file(descriptor_, size_); }

 private:
  std::string folder_;
  int descriptor_;
  int64_t size_ = 0;
};

}  // namespace bndbm
