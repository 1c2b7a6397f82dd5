// The binary array formats: IDX and NPY. Parsed tensors keep the file's dtype and, where they can,
// share its bytes, so that large data is in memory once.
#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <string>
#include <string_view>

namespace bndbm {

/// Undefined if the bytes are neither IDX nor NPY.
at::Tensor parse_array(const std::shared_ptr<std::string>& bytes);

std::string format_npy(const at::Tensor& rows);

}  // namespace bndbm
