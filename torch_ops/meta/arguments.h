#pragma once

#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>

#include "torch_ops/kernels.h"

namespace bndbm::ops::meta {

/// Symbolic under `torch.compile` and `torch.export`.
using Size = c10::SymInt;
using Sizes = c10::SymIntArrayRef;

/// Checks the tensors of one call against its first.
class Arguments {
 public:
  Arguments(const char* op, const Tensor& first) : op_(op), first_(first) {
    TORCH_CHECK(first.is_floating_point(), "bndbm::", op, ": expected floating-point tensors, got ",
                first.scalar_type());
  }

  void expect(const char* name, const Tensor& tensor, Sizes shape) const {
    TORCH_CHECK(tensor.sym_sizes() == shape, "bndbm::", op_, ": expected ", name, " of shape ",
                shape, ", got ", tensor.sym_sizes());
    TORCH_CHECK(tensor.dtype() == first_.dtype() && tensor.device() == first_.device(),
                "bndbm::", op_, ": expected ", name, " as ", first_.dtype(), " on ",
                first_.device(), ", got ", tensor.dtype(), " on ", tensor.device());
  }

  void expect_if_given(const char* name, const OptionalTensor& tensor, Sizes shape) const {
    if (tensor) {
      expect(name, *tensor, shape);
    }
  }

  void expect_count(const char* name, size_t found, size_t count) const {
    TORCH_CHECK(found == count, "bndbm::", op_, ": expected ", count, " ", name, ", got ", found);
  }

  void expect_like(const char* name, TensorList tensors, TensorList models) const {
    expect_count(name, tensors.size(), models.size());
    for (size_t index = 0; index < models.size(); ++index) {
      expect(name, tensors[index], models[index].sym_sizes());
    }
  }

  std::pair<Size, Size> matrix(const char* name, const Tensor& tensor) const {
    TORCH_CHECK(tensor.dim() == 2, "bndbm::", op_, ": expected ", name,
                " with 2 dimensions, got shape ", tensor.sym_sizes());
    expect(name, tensor, tensor.sym_sizes());
    return {tensor.sym_size(0), tensor.sym_size(1)};
  }

  void expect_groups(IntArrayRef groups, const Tensor& layer) const {
    check_groups(op_, groups, matrix("the layer", layer).second);
  }

  static void check_groups(const char* op, IntArrayRef groups, const Size& units) {
    const auto fits = [&](int64_t size) { return size >= 1 && size <= units; };
    TORCH_CHECK(std::ranges::all_of(groups, fits) && c10::sum_integers(groups) == units,
                "bndbm::", op, ": expected groups of 1 or more units that add up to ", units,
                ", got ", groups);
  }

  [[nodiscard]] Tensor result(Sizes shape) const {
    return at::empty_symint(shape, first_.options());
  }

 private:
  const char* op_;
  const Tensor& first_;
};

}  // namespace bndbm::ops::meta
