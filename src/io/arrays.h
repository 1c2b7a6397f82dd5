// The binary array formats: IDX and NPY. Parsed tensors own their memory and keep the file's dtype.
#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <string_view>

namespace bndbm {

bool is_idx(std::string_view bytes);
at::Tensor parse_idx(std::string_view bytes);

bool is_npy(std::string_view bytes);
at::Tensor parse_npy(std::string_view bytes);
std::string format_npy(const at::Tensor& rows);

/// Copies the elements in `body`, after checking that they fill `shape` exactly.
at::Tensor parse_elements(std::string_view body, const std::vector<int64_t>& shape,
                          at::ScalarType dtype, bool big_endian);

}  // namespace bndbm
