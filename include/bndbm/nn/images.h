#pragma once

#include <ATen/core/Tensor.h>
#include <bndbm/export.h>

#include <functional>
#include <optional>

namespace bndbm {

/// Pictures that stay as they are stored, in an array or in files, and are read a few at a time.
/// They may differ in size and in channels. A tensor converts to them without a copy.
class BNDBM_API Images {
 public:
  /// Gives one picture as [channels, height, width]: bytes, or floats in [0, 1]. It may shrink one
  /// that has far more than so many `pixels`. Several threads call it at once.
  using Reader = std::function<at::Tensor(int64_t number, int64_t pixels)>;

  Images() = default;

  /// [N, C, H, W], or grey [N, H, W], divided by `scale`: by default 255 for bytes, and else 1.
  Images(const at::Tensor& values, std::optional<double> scale = {});

  /// `shapes` is int64 [N, 3]: each picture's channels, height and width.
  Images(const at::Tensor& shapes, Reader read);

  [[nodiscard]] int64_t size() const { return shapes_.defined() ? shapes_.size(0) : 0; }
  [[nodiscard]] const at::Tensor& shapes() const { return shapes_; }
  /// Whether reading one may be slow, since they are not in an array.
  [[nodiscard]] bool are_streamed() const { return are_streamed_; }

  /// As a `Reader` does. With no `pixels` it is whole. Throws for a value outside [0, 1].
  [[nodiscard]] at::Tensor read(int64_t number, std::optional<int64_t> pixels = {}) const;

 private:
  at::Tensor shapes_;
  Reader read_;
  bool are_streamed_ = false;
};

}  // namespace bndbm
