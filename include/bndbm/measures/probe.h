#pragma once

#include <bndbm/nn/conv.h>
#include <bndbm/nn/dbm.h>
#include <bndbm/nn/rows.h>

namespace bndbm {

/// The test accuracy, in percent, of multinomial logistic regression with scikit-learn's default
/// penalty, run to convergence. Features are [rows, n]; labels are class numbers from 0, [rows].
/// Rows whose label is `kMissing` are left out.
BNDBM_API double probe(const at::Tensor& train, const at::Tensor& train_labels,
                       const at::Tensor& test, const at::Tensor& test_labels);

/// The control for a probe of `model`: the same sizes and input, weights from N(0, 0.1²) and zero
/// biases, with the layers above the first normalized on `data`, and no training.
BNDBM_API DBM untrained_control(const DBM& model, const at::Tensor& data,
                                const std::optional<at::Generator>& generator = {});

struct ProbeOptions {
  /// "top", "all", or a hidden layer's number from 1. By default "top", or "all" for a `ConvDBM`.
  TORCH_ARG(std::optional<std::string>, layer);
  TORCH_ARG(bool, controls) = true;
};

/// Test accuracies in percent.
struct ProbeResult {
  int64_t classes = 0;  ///< Among the training labels.
  double accuracy = 0;
  std::optional<double> untrained_accuracy;  ///< From the same layer of the `untrained_control`.
  std::optional<double> raw_accuracy;        ///< From the rows as the model sees them.
};

/// `probe` of a layer's mean-field values, beside its controls.
BNDBM_API ProbeResult probe_layer(const DBM& model, const Rows& train,
                                  const std::vector<std::string>& train_labels, const Rows& test,
                                  const std::vector<std::string>& test_labels,
                                  const ProbeOptions& options = {},
                                  const std::optional<at::Generator>& generator = {});

/// The same for images. The features are standardized, and the penalty is chosen on held-out
/// training images. The controls get the same probe: random filters with the model's lengths and
/// activity, and pixels.
BNDBM_API ProbeResult probe_layer(const ConvDBM& model, const Images& train,
                                  const std::vector<std::string>& train_labels, const Images& test,
                                  const std::vector<std::string>& test_labels,
                                  const ProbeOptions& options = {},
                                  const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
