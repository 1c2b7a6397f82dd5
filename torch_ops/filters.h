// The op for filters that slide over maps. Maps are [images, height, width, channels], and a patch
// lists its rows, in each its places, and in each the channels.
#pragma once

#include <bndbm/ops.h>

namespace bndbm::ops {

/// What takes a map to a smaller one: `down @ map @ across.t()`, in each channel.
struct Pooling {
  at::Tensor down;    ///< [new height, height].
  at::Tensor across;  ///< [new width, width].

  [[nodiscard]] at::Tensor operator()(const at::Tensor& maps) const;
  [[nodiscard]] Pooling transposed() const { return {down.t(), across.t()}; }
};

/// Each square of `maps` with this `side`, as [images, places down, places across, values].
at::Tensor patches(const at::Tensor& maps, int64_t side);

/// Each patch less its mean, and over the root of its variance plus a `floor`.
at::Tensor contrast_normalized(const at::Tensor& patches, double floor);

/// Each of the `poolings` of sigmoid(patch @ weight + bias), with the patches' contrast normalized
/// if there is a `floor`. The tuned kernel holds only a few rows of patches and of their results.
/// Autograd sees through a call whose tensors need a gradient.
Tensors filter_and_pool(const at::Tensor& maps, const at::Tensor& weight, const at::Tensor& bias,
                        int64_t side, std::optional<double> floor,
                        const std::vector<Pooling>& poolings);

}  // namespace bndbm::ops
