#pragma once

#include <bndbm/nn/dbm.h>
#include <torch/nn/modules/linear.h>

namespace bndbm {

struct ClassifierOptions {
  ClassifierOptions(DBMOptions body, std::vector<std::string> classes)
      : body_(std::move(body)), classes_(std::move(classes)) {}

  /// The DBM that is unrolled: a plain one, or one with the `paper` recipe's normalization.
  TORCH_ARG(DBMOptions, body);
  /// The name of each logit.
  TORCH_ARG(std::vector<std::string>, classes);
  /// Whether the input and the lower hidden layers also reach the logits directly.
  TORCH_ARG(bool, shortcuts) = false;
};

/// A DBM's mean-field passes as a differentiable network, with a linear layer on its top layer.
/// It takes the rows that the DBM takes, and gradients reach them too.
class BNDBM_API ClassifierImpl : public Freezable<ClassifierImpl> {
 public:
  /// Starts from a copy of the folded weights of `source`. Unnamed classes are "0", "1" and so on.
  ClassifierImpl(const DBM& source, std::vector<std::string> classes);
  ClassifierImpl(const DBM& source, int64_t classes);
  /// Starts from random weights.
  explicit ClassifierImpl(ClassifierOptions options);

  void reset() override;
  void pretty_print(std::ostream& stream) const override;
  /// For `torch::save` and `torch::load`, which throws if the saved model had other options.
  void save(torch::serialize::OutputArchive& archive) const override;
  void load(torch::serialize::InputArchive& archive) override;

  /// The logits, [rows, classes].
  at::Tensor forward(const at::Tensor& visible);

  /// The logits with each of a row's hidden units left out of all passes at this `rate`, and each
  /// of its values at the `input_rate`.
  at::Tensor forward_with_dropout(const at::Tensor& visible, double rate, double input_rate = 0,
                                  const std::optional<at::Generator>& generator = {});

  /// The values of each hidden layer. Until the first update they are those of the DBM.
  [[nodiscard]] Tensors mean_field(const at::Tensor& visible) const;

  /// Stops the lowest `count` hidden layers from learning, and lets the others learn. A fixed γ or
  /// β stays fixed.
  void freeze(int64_t count);

  /// Turns `ClassifierOptions::shortcuts` on. Their weights start at 0, so no result changes.
  void add_shortcuts();

  ClassifierOptions options;
  /// The biases by which gaps are inferred and the standardization of Gaussian units, if it has
  /// either. They do not learn.
  Layer visible = nullptr;
  /// Registered as `hidden1`, `hidden2` and so on.
  std::vector<Layer> hidden;
  torch::nn::Linear head = nullptr;
  /// Takes the input and all hidden layers but the top one, side by side. Empty without shortcuts.
  torch::nn::Linear shortcut = nullptr;
};
TORCH_MODULE(Classifier);

}  // namespace bndbm
