#pragma once

#include <bndbm/training/gradients.h>
#include <bndbm/training/options.h>

#include <unordered_map>

namespace bndbm {

/// Turns gradients into updates: momentum, weight decay and orthogonalization.
class Ascent {
 public:
  /// `options` has no unset value.
  void apply(const DBMImpl& model, const std::vector<Gradient>& gradients,
             const TrainOptions& options, double rate, int64_t step);

 private:
  at::Tensor velocity(const at::Tensor& parameter);

  std::unordered_map<const c10::TensorImpl*, at::Tensor> velocities_;
};

/// `matrix` with each singular value moved close to 1, by five Newton-Schulz steps as in Muon.
at::Tensor orthogonalized(const at::Tensor& matrix);

}  // namespace bndbm
