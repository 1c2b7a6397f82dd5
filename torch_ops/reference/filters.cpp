#include "torch_ops/filters.h"

#include <ATen/ATen.h>

#include "torch_ops/guards.h"
#include "torch_ops/kernels.h"

namespace bndbm::ops {

Tensor Pooling::operator()(const Tensor& maps) const {
  const Tensor rows = down.expand({maps.size(0), -1, -1}).bmm(maps.flatten(2));
  return across.expand({maps.size(0) * down.size(0), -1, -1})
      .bmm(rows.view({-1, maps.size(2), maps.size(3)}))
      .view({maps.size(0), down.size(0), across.size(0), maps.size(3)});
}

Tensor patches(const Tensor& maps, int64_t side) {
  return maps.unfold(1, side, 1).unfold(2, side, 1).permute({0, 1, 2, 4, 5, 3}).flatten(3);
}

Tensor contrast_normalized(const Tensor& patches, double floor) {
  const Tensor deviations = patches - patches.mean(-1, true);
  return deviations * (deviations.square().mean(-1, true) + floor).rsqrt();
}

Tensors reference::filter_and_pool(const Tensor& maps, const Tensor& weight, const Tensor& bias,
                                   int64_t side, std::optional<double> floor, TensorList downs,
                                   TensorList acrosses) {
  Tensors pooled = meta::filter_and_pool(maps, weight, bias, side, floor, downs, acrosses);
  if (maps.size(0) == 0) {
    return pooled;
  }
  const FullPrecision precision;
  const Tensor cut = patches(maps, side);
  const Tensor values =
      at::addmm(bias, (floor ? contrast_normalized(cut, *floor) : cut).flatten(0, 2), weight)
          .sigmoid_()
          .view({cut.size(0), cut.size(1), cut.size(2), weight.size(1)});
  for (size_t index = 0; index < pooled.size(); ++index) {
    pooled[index] = Pooling{downs[index], acrosses[index]}(values);
  }
  return pooled;
}

}  // namespace bndbm::ops
