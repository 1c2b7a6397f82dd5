// Sigmoid belief networks: layers of ±1 units, each drawn given the one before it.
#pragma once

#include <bndbm/directed/bayes.h>
#include <bndbm/directed/estimate.h>
#include <bndbm/nn/dbm.h>
#include <bndbm/nn/rows.h>
#include <bndbm/training/gradients.h>
#include <bndbm/training/options.h>

namespace bndbm {

struct SigmoidLayerOptions {
  SigmoidLayerOptions(int64_t inputs, int64_t units) : inputs_(inputs), units_(units) {}

  TORCH_ARG(int64_t, inputs);
  TORCH_ARG(int64_t, units);
  TORCH_ARG(bool, bias) = true;
};

/// Units with p(x | input) = exp(x a) / (2 cosh a), where a = input @ weight + bias.
class BNDBM_API SigmoidLayerImpl : public Freezable<SigmoidLayerImpl> {
 public:
  explicit SigmoidLayerImpl(const SigmoidLayerOptions& options);

  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  /// a, [rows, units], for ±1 `input` [rows, inputs]. A unit's mean is tanh(a).
  at::Tensor forward(const at::Tensor& input);

  SigmoidLayerOptions options;
  at::Tensor weight;  ///< [inputs, units]; undefined with no inputs.
  at::Tensor bias;    ///< [units]; undefined with no bias.
};
TORCH_MODULE(SigmoidLayer);

struct SBNOptions {
  SBNOptions(int64_t inputs, std::vector<int64_t> sizes)
      : inputs_(inputs), sizes_(std::move(sizes)) {}

  /// The size of the given layer x⁰. With 0, the network is generative.
  TORCH_ARG(int64_t, inputs);
  /// The layers in the order in which they are drawn. The last is the output, which data shows.
  TORCH_ARG(std::vector<int64_t>, sizes);
  TORCH_ARG(bool, bias) = true;
  TORCH_ARG(Binarize, binarize) = Binarize::Sample;
  /// How files become inputs and outputs. The three options below are fields of these.
  TORCH_ARG(Schema, input_schema);
  TORCH_ARG(Schema, output_schema);
  BNDBM_SCHEMA_ARG(image_shape, output_schema_.image_shape);
  BNDBM_SCHEMA_ARG(input_columns, input_schema_.columns);
  BNDBM_SCHEMA_ARG(output_columns, output_schema_.columns);
};

/// Its `states` are ±1, one [rows, units] for x⁰ and for each layer. All other rows lie in [0, 1],
/// where 0 stands for -1. `inputs` of a generative network have no columns. No method builds a
/// graph.
class BNDBM_API SBNImpl : public Freezable<SBNImpl> {
 public:
  explicit SBNImpl(SBNOptions options);

  void reset() override;
  void pretty_print(std::ostream& stream) const override;
  /// For `torch::save` and `torch::load`, which throws if the saved model had other options.
  void save(torch::serialize::OutputArchive& archive) const override;
  void load(torch::serialize::InputArchive& archive) override;

  [[nodiscard]] bool is_generative() const { return options.inputs() == 0; }

  /// The columns that `forward` takes: the outputs of a generative network, else the inputs.
  [[nodiscard]] int64_t width() const {
    return is_generative() ? options.sizes().back() : options.inputs();
  }

  /// Each layer's probabilities when means stand in for samples: up the recognition network if the
  /// network is generative, else from the inputs to the outputs. `forward` gives the last.
  [[nodiscard]] Tensors activities(const at::Tensor& rows) const;
  at::Tensor forward(const at::Tensor& rows);

  /// 0/1 outputs: `count` of a generative network, or one for each row of `inputs`.
  [[nodiscard]] at::Tensor sample(int64_t count,
                                  const std::optional<at::Generator>& generator = {}) const;
  [[nodiscard]] at::Tensor sample(const at::Tensor& inputs,
                                  const std::optional<at::Generator>& generator = {}) const;

  /// The states of all layers, from the states `first` of x⁰.
  [[nodiscard]] Tensors sample_states(const at::Tensor& first,
                                      const std::optional<at::Generator>& generator = {}) const;

  /// log p(x¹, ..., xᴹ | x⁰), float64 [rows].
  [[nodiscard]] at::Tensor log_joint(const Tensors& states) const;

  /// log p(outputs | inputs), float64 [rows], if no hidden layer has more than 12 units.
  [[nodiscard]] at::Tensor exact_log_likelihood(const at::Tensor& inputs,
                                                const at::Tensor& outputs) const;

  /// The same at any size, by importance sampling. Values between 0 and 1 are cut if the network
  /// thresholds them, and drawn once otherwise.
  [[nodiscard]] Estimate log_likelihood(const at::Tensor& inputs, const at::Tensor& outputs,
                                        int64_t samples = 1000,
                                        const std::optional<at::Generator>& generator = {}) const;

  /// The same distribution, with fair coins for x⁰. Unit i of layer m, both counted from 0, is the
  /// variable "xm_i" with the states "minus" and "plus".
  [[nodiscard]] BayesianNetwork to_bayesian_network() const;

  SBNOptions options;
  /// Registered as `layer1`, `layer2` and so on.
  std::vector<SigmoidLayer> layers;
  /// A generative network's guess of its hidden layers, from the output up: `recognition1` and so
  /// on.
  std::vector<SigmoidLayer> recognition;
  /// 1 once the output biases have been set from data.
  at::Tensor initialized;
};
TORCH_MODULE(SBN);

/// The mean gradient over these rows, from `samples` draws for each. It tends to that of the
/// log-likelihood; that of a recognition layer is the wake and the sleep update of reweighted
/// wake-sleep.
BNDBM_API std::vector<Gradient> gradients(const SBN& model, const at::Tensor& inputs,
                                          const at::Tensor& outputs, int64_t samples,
                                          const std::optional<at::Generator>& generator = {});

/// Follow those gradients by Adam, for a generative and for a conditional network. They throw if
/// the run diverges, and return false if `should_stop` ended it.
BNDBM_API bool fit(const SBN& model, const Rows& data, const TrainOptions& options = {},
                   const std::optional<at::Generator>& generator = {});
BNDBM_API bool fit(const SBN& model, const Rows& inputs, const Rows& outputs,
                   const TrainOptions& options = {},
                   const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
