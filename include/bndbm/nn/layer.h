// The modules that a DBM is made of.
#pragma once

#include <bndbm/export.h>
#include <bndbm/nn/module.h>
#include <torch/arg.h>
#include <torch/nn/pimpl.h>

#include <optional>
#include <string>

namespace bndbm {

struct NormalizationOptions {
  explicit NormalizationOptions(int64_t units) : units_(units) {}

  TORCH_ARG(int64_t, units);
  TORCH_ARG(double, initial_scale) = 1;
  TORCH_ARG(double, epsilon) = 1e-5;
  TORCH_ARG(bool, learn_scale) = true;
  TORCH_ARG(bool, learn_shift) = false;
  /// Keeps one row of statistics for each inference step, and uses the batch's in training mode.
  TORCH_ARG(bool, stepwise) = false;
};

/// B(t) = scale * (t - running_mean) / sqrt(running_var + epsilon) + shift.
///
/// The statistics are part of the model's energy, so only training moves them; `forward` does not.
class BNDBM_API NormalizationImpl : public Freezable<NormalizationImpl> {
 public:
  explicit NormalizationImpl(const NormalizationOptions& options);

  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  at::Tensor forward(const at::Tensor& signal) { return at_step(signal, 0); }

  /// B(signal). Stepwise statistics are those of `step`, or the last that is stored.
  [[nodiscard]] at::Tensor at_step(const at::Tensor& signal, int64_t step) const;

  /// B(signal) with the given statistics.
  [[nodiscard]] at::Tensor apply_statistics(const at::Tensor& signal, const at::Tensor& mean,
                                            const at::Tensor& variance) const;

  /// The slope of B: the paper's γ̄.
  [[nodiscard]] at::Tensor gain() const;

  NormalizationOptions options;
  at::Tensor scale;         ///< γ, [units].
  at::Tensor shift;         ///< β, [units].
  at::Tensor running_mean;  ///< [units], or [steps, units] if stepwise.
  at::Tensor running_var;
};
TORCH_MODULE(Normalization);

/// Between a column's values and the states of its Gaussian unit, which have variance 1 given the
/// hidden layers. Training takes the centre and spread from its first data, and learns the noise.
class BNDBM_API StandardizationImpl : public Freezable<StandardizationImpl> {
 public:
  explicit StandardizationImpl(int64_t units);

  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  /// Each column's standard deviation given the hidden layers, σ.
  [[nodiscard]] at::Tensor noise() const;

  /// The states (values - centre) / σ, and the reverse.
  [[nodiscard]] at::Tensor forward(const at::Tensor& values) const;
  [[nodiscard]] at::Tensor values_of(const at::Tensor& states) const;

  /// For each row of states, over all that are no gaps: the sum of -log(σ √(2π)), and the
  /// log-density of the values if each were normal with its column's centre and spread.
  [[nodiscard]] at::Tensor log_scale(const at::Tensor& states) const;
  [[nodiscard]] at::Tensor independent_log_density(const at::Tensor& states) const;

  at::Tensor centre;
  at::Tensor spread;
  at::Tensor least_noise;
  at::Tensor log_noise;  ///< log(σ / spread), while σ is above its least.

 private:
  int64_t units_;
};
TORCH_MODULE(Standardization);

struct LayerOptions {
  LayerOptions(int64_t inputs, int64_t units) : inputs_(inputs), units_(units) {}

  /// The size of the layer below: 0 for a visible layer, which has no weights.
  TORCH_ARG(int64_t, inputs);
  TORCH_ARG(int64_t, units);
  TORCH_ARG(std::string, unit_kind) = "bernoulli";
  /// The units of each group, if the kind is "softmax".
  TORCH_ARG(std::vector<int64_t>, groups);
  TORCH_ARG(double, weight_std) = 0.05;
  TORCH_ARG(double, initial_bias) = 0;
  TORCH_ARG(std::optional<NormalizationOptions>, normalization);
};

/// A layer of units with its weights from the layer below.
class BNDBM_API LayerImpl : public Freezable<LayerImpl> {
 public:
  explicit LayerImpl(const LayerOptions& options);

  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  /// The units' means as a lone layer, such as sigmoid(B(bias + below @ weight)).
  at::Tensor forward(const at::Tensor& below);

  LayerOptions options;
  at::Tensor weight;  ///< [inputs, units].
  at::Tensor bias;    ///< [units].
  at::Tensor mean;    ///< The units' running mean activity: a centered model's offsets.
  Normalization norm = nullptr;
  Standardization standard = nullptr;  ///< Of Gaussian units.
};
TORCH_MODULE(Layer);

}  // namespace bndbm
