// Gaussian stochastic networks: real-valued layers, each a diagonal Gaussian given the one before
// it.
#pragma once

#include <bndbm/directed/estimate.h>
#include <bndbm/nn/module.h>
#include <bndbm/nn/rows.h>
#include <bndbm/ops.h>
#include <bndbm/training/options.h>
#include <torch/nn/modules/container/sequential.h>

namespace bndbm {

/// Independent Gaussians, both tensors [rows, units].
struct Normal {
  at::Tensor mean;
  at::Tensor variance;
};

/// Takes [rows, units] to [rows]. No row's value may depend on another row.
using RowFunction = std::function<at::Tensor(const at::Tensor&)>;

/// An estimate of E f(z) for each row, [rows], whose autograd gradient is that of the `estimator`.
BNDBM_API at::Tensor expectation(const RowFunction& f, const Normal& normal, int64_t samples,
                                 Estimator estimator,
                                 const std::optional<at::Generator>& generator = {});

class BNDBM_API GaussianLayerImpl : public Freezable<GaussianLayerImpl> {
 public:
  /// Each takes [rows, inputs] to [rows, units]. A `Sequential` can wrap any module of yours.
  GaussianLayerImpl(torch::nn::Sequential mean, torch::nn::Sequential log_variance);

  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  Normal forward(const at::Tensor& input);

  torch::nn::Sequential mean;
  torch::nn::Sequential log_variance;
};
TORCH_MODULE(GaussianLayer);

/// A network of perceptrons, which standardizes its inputs and outputs by the data of its first
/// `fit`.
struct GaussianOptions {
  /// Log-variances are kept within this of 0, so that a constant column has a finite density.
  static constexpr double kLogVarianceLimit = 14;

  GaussianOptions(int64_t inputs, std::vector<int64_t> sizes)
      : inputs_(inputs), sizes_(std::move(sizes)) {}

  TORCH_ARG(int64_t, inputs);
  /// The layers in the order in which they are drawn. The last is the output.
  TORCH_ARG(std::vector<int64_t>, sizes);
  /// The tanh units inside each mean and each log-variance. With 0, both are linear.
  TORCH_ARG(int64_t, width) = 64;
  /// How files become inputs and outputs. The two options below are fields of these.
  TORCH_ARG(Schema, input_schema);
  TORCH_ARG(Schema, output_schema);
  BNDBM_SCHEMA_ARG(input_columns, input_schema_.columns);
  BNDBM_SCHEMA_ARG(output_columns, output_schema_.columns);
};

/// Its `states` are one [rows, units] for the inputs z⁰ and for each layer.
class BNDBM_API GaussianNetworkImpl : public Freezable<GaussianNetworkImpl> {
 public:
  explicit GaussianNetworkImpl(GaussianOptions options);
  explicit GaussianNetworkImpl(std::vector<GaussianLayer> layers);

  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  void load(torch::serialize::InputArchive& archive) override;

  /// The distribution of `layers[index]` given the layer before it.
  Normal conditional(size_t index, const at::Tensor& previous);

  /// The output when means stand in for samples. That is not the mean of a nonlinear network's
  /// output.
  at::Tensor forward(const at::Tensor& inputs);

  /// One draw for each row, of the output or of all states. Gradients pass by reparameterization.
  at::Tensor sample(const at::Tensor& inputs, const std::optional<at::Generator>& generator = {});
  Tensors sample_states(const at::Tensor& inputs,
                        const std::optional<at::Generator>& generator = {});

  /// log p(z¹, ..., zᴹ | z⁰), [rows].
  at::Tensor log_joint(const Tensors& states);

  /// log p(outputs | inputs), as the mean over draws of the hidden layers.
  Estimate log_likelihood(const at::Tensor& inputs, const at::Tensor& outputs,
                          int64_t samples = 1000,
                          const std::optional<at::Generator>& generator = {});

  /// As the function of that name, for `f` of the output, with the estimator at every layer.
  at::Tensor expectation(const RowFunction& f, const at::Tensor& inputs, int64_t samples,
                         Estimator estimator, const std::optional<at::Generator>& generator = {});

  /// Unset if the layers are your own; the tensors below are then undefined.
  std::optional<GaussianOptions> options;
  /// Registered as `layer1`, `layer2` and so on.
  std::vector<GaussianLayer> layers;
  at::Tensor input_mean;
  at::Tensor input_std;
  at::Tensor output_mean;
  at::Tensor output_std;
  /// Added to the variance of each standardized output. Tuning sets it, and otherwise it is 0.
  at::Tensor least_variance;
  /// 1 once those have been set from data.
  at::Tensor initialized;
};
TORCH_MODULE(GaussianNetwork);

/// Raises the estimate of the log-likelihood by Adam. Throws if the run diverges, and returns false
/// if `should_stop` ended it.
BNDBM_API bool fit(const GaussianNetwork& model, const Rows& inputs, const Rows& outputs,
                   const TrainOptions& options = {},
                   const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
