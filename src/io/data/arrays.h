// The binary array formats: IDX and NPY.
#pragma once

#include <ATen/core/Tensor.h>

#include "src/storage/file.h"

namespace bndbm {

struct ArrayHeader {
  size_t start = 0;  ///< Of the elements.
  std::vector<int64_t> shape;
  at::ScalarType dtype = at::kByte;
  bool big_endian = false;
  bool fortran_order = false;

  /// The bytes of the whole file. In floating point, so that no header can make it overflow.
  [[nodiscard]] double file_size() const;
  /// Throws, with the promise and what was `found`, unless `kept` is true.
  void require(bool kept, const std::string& found) const;
};

/// Nothing if `bytes` are the start of neither IDX nor NPY.
std::optional<ArrayHeader> parse_array_header(std::string_view bytes);

/// Undefined if the file is no array. Where it can, the tensor shares the file's bytes.
at::Tensor parse_array(const Bytes& file);

/// What precedes float32 values of that shape in an NPY file.
std::string npy_header(int64_t rows, int64_t columns);

}  // namespace bndbm
