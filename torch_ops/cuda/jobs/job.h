// What all jobs share. A job is one launch: its arguments, and the work of one block of threads.
//
// It has `kThreads`, `blocks()`, `shared_bytes()` and `run(block)`. A GPU and the host each bring
// their own kind of block, so the same body runs on both:
//
//   block.index                       Which block this is.
//   block.take<T>(count)              Memory that its threads share, as `room<T>(count)` counts it.
//   block.each(count, body)           Shares out body(0) to body(count - 1), and waits for all.
//                                     Item i goes to thread i % kThreads.
//   block.list(count, value, entries) The same for a float value(i). Lists those that are not 0, in
//                                     order, and returns how many there are.
//   Block::Own<T>                     One T for each thread, by the thread's number.
//   block.lower(place, value)         An atomic minimum.
//
// Every thread runs the code between those calls, which must not write to memory. All sums have a
// fixed order, so a job's results are the same in every run.
#pragma once

#include "torch_ops/element.h"

#ifdef __CUDACC__
#define BNDBM_DEVICE __device__ __forceinline__
#define BNDBM_UNROLL _Pragma("unroll")
#else
#define BNDBM_DEVICE inline
#define BNDBM_UNROLL
#endif

namespace bndbm::ops::cuda {

/// A job's arguments have room for so many layers, or tensors of a list.
constexpr int kMostLayers = 8;

template <typename T>
BNDBM_HOST_DEVICE T lesser(T one, T other) {
  return other < one ? other : one;
}

template <typename T>
BNDBM_HOST_DEVICE T greater(T one, T other) {
  return one < other ? other : one;
}

template <typename T>
BNDBM_HOST_DEVICE T pieces(T count, int size) {
  return (count + size - 1) / size;
}

template <typename T>
BNDBM_HOST_DEVICE size_t room(int count) {
  return pieces(count * sizeof(T), 16) * 16;
}

struct alignas(16) Quad {
  float values[4];
};

struct alignas(8) Entry {
  int index;
  float value;
};

/// Any strided view. One that is absent has no data.
struct Matrix {
  BNDBM_HOST_DEVICE float operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }

  [[nodiscard]] BNDBM_HOST_DEVICE Matrix transposed() const {
    return {data, columns, rows, column_stride, row_stride};
  }

  [[nodiscard]] BNDBM_HOST_DEVICE int64_t size() const { return int64_t{rows} * columns; }

  /// Whether a row's values lie side by side.
  [[nodiscard]] BNDBM_HOST_DEVICE bool is_row_major() const {
    return column_stride == 1 && columns > 1;
  }

  const float* data = nullptr;
  int rows = 0;
  int columns = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

/// An element of a vector that may be absent.
BNDBM_HOST_DEVICE float value_or(const float* vector, int index, float otherwise) {
  return vector == nullptr ? otherwise : vector[index];
}

/// The elements that one block of an elementwise job takes.
constexpr int kChunk = 512;

/// Calls `body` with each number below `size` that lies in the given chunk.
template <typename Block, typename Body>
BNDBM_DEVICE void each_in_chunk(Block& block, int64_t chunk, int64_t size, const Body& body) {
  const int64_t first = chunk * kChunk;
  block.each(static_cast<int>(lesser<int64_t>(size - first, kChunk)),
             [&](int item) { body(first + item); });
}

/// Which of several parts a block works on, and which of that part's blocks it is.
struct Place {
  int part;
  int64_t block;
};

template <typename Count>
BNDBM_DEVICE Place place_of(int64_t block, const Count& blocks_in) {
  int part = 0;
  for (; block >= blocks_in(part); ++part) {
    block -= blocks_in(part);
  }
  return {part, block};
}

template <typename Count>
int64_t blocks_in_all(int parts, const Count& blocks_in) {
  int64_t total = 0;
  for (int part = 0; part < parts; ++part) {
    total += blocks_in(part);
  }
  return total;
}

}  // namespace bndbm::ops::cuda
