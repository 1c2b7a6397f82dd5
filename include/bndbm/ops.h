// The hot steps, as dispatcher ops in the namespace `bndbm`. None of them is differentiable.
#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>
#include <bndbm/export.h>

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

namespace bndbm {

/// One tensor a layer, from the bottom up.
using Tensors = std::vector<at::Tensor>;

/// Names a table of uniform numbers with one entry for each row and unit. Equal keys give equal
/// numbers on every device and at every thread count.
struct BNDBM_API RandomKey {
  int64_t seed = 0;
  int64_t first_row = 0;  ///< Where a shard of a larger batch starts in the table.

  /// Takes a fresh key from `generator`, or from LibTorch's default one.
  static RandomKey from(const std::optional<at::Generator>& generator);

  /// An independent table for each `index`, such as a step or a layer.
  [[nodiscard]] RandomKey fork(int64_t index) const;
};

/// The threads that the CPU kernels use: LibTorch's count, within a container's CPU quota.
BNDBM_API int usable_threads();

namespace ops {

/// 0/1 states that are 1 with the given probabilities, [rows, units].
BNDBM_API at::Tensor draw(const at::Tensor& probabilities, RandomKey key);

/// `draw(sigmoid(signal), key)` in one pass.
BNDBM_API at::Tensor sigmoid_draw(const at::Tensor& signal, RandomKey key);

/// Each row's sum of log(1 + exp(signal)), as float64 [rows].
BNDBM_API at::Tensor softplus_sum(const at::Tensor& signal);

/// `states` [rows, m] times `weight` [m, n], plus `bias`, [n] or [rows, n]. Fastest when all
/// states are 0 or 1.
BNDBM_API at::Tensor product(const at::Tensor& states, const at::Tensor& weight,
                             const std::optional<at::Tensor>& bias = {});

/// `weight @ above` [m] and `below @ weight` [n], in one pass over `weight` [m, n].
BNDBM_API std::tuple<at::Tensor, at::Tensor> margins(const at::Tensor& weight,
                                                     const at::Tensor& below,
                                                     const at::Tensor& above);

/// With x = below - below_offset and y = above - above_offset, the sums over rows, weighted by
/// `row_weights`, of the outer product x y [m, n] and of y [n].
BNDBM_API std::tuple<at::Tensor, at::Tensor> moments(const at::Tensor& below,
                                                     const at::Tensor& above,
                                                     const at::Tensor& row_weights,
                                                     const at::Tensor& below_offset,
                                                     const at::Tensor& above_offset);

/// `steps` bottom-up mean-field passes over a stack of hidden layers. `signal` [rows, n] is the
/// fixed input of the lowest. `weights` join the layers; `biases` and `starts`, the values before
/// the first pass, belong to the layers above the lowest.
BNDBM_API Tensors mean_field(const at::Tensor& signal, at::TensorList weights,
                             at::TensorList biases, at::TensorList starts, int64_t steps);

/// `sweeps` Gibbs sweeps, each drawing the even layers and then the odd ones. Returns all states
/// and the probabilities that the odd layers were last drawn from. With `narrow`, a kernel may
/// sample from a model whose weights each differ from the given ones by at most 1/256.
BNDBM_API std::tuple<Tensors, Tensors> gibbs(at::TensorList states, at::TensorList weights,
                                             at::TensorList biases, int64_t sweeps, bool narrow,
                                             RandomKey key);

/// One step of gradient ascent, in place: `velocity = momentum * velocity + gradient - decay *
/// parameter`, then `parameter += rate * velocity`. Without a velocity there is no momentum.
BNDBM_API void ascend_(const at::Tensor& parameter, const at::Tensor& gradient,
                       const std::optional<at::Tensor>& velocity, double rate, double momentum,
                       double decay);

/// While one is alive, ops called from this thread run their plain ATen reference kernels.
class BNDBM_API ReferenceGuard {
 public:
  ReferenceGuard();
  ~ReferenceGuard();
  ReferenceGuard(const ReferenceGuard&) = delete;
  ReferenceGuard& operator=(const ReferenceGuard&) = delete;

  static bool active();
};

}  // namespace ops
}  // namespace bndbm
