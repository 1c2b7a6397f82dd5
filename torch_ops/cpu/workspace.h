// Scratch memory for the vector kernels.
#pragma once

#include <cstddef>
#include <cstdint>

namespace bndbm::ops::cpu {

constexpr int64_t kCacheLine = 64;

template <typename T>
constexpr int64_t kPerLine = kCacheLine / static_cast<int64_t>(sizeof(T));

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

/// A row length that is an odd number of cache lines, so that rows spread over all cache sets.
template <typename T>
constexpr int64_t padded(int64_t columns) {
  return (divide_up(columns, kPerLine<T>) | 1) * kPerLine<T>;
}

/// Lends uninitialized, line-aligned memory until it is destroyed. The thread keeps the blocks for
/// its next call: fresh pages would cost more than most kernels.
class Workspace {
 public:
  Workspace();
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  template <typename T>
  T* take(int64_t count) {
    return static_cast<T*>(take_bytes(static_cast<size_t>(count) * sizeof(T)));
  }

 private:
  static void* take_bytes(size_t bytes);

  size_t first_block_;
};

}  // namespace bndbm::ops::cpu
