#pragma once

#include <bndbm/nn/dbm.h>

namespace bndbm {

/// The test accuracy, in percent, of multinomial logistic regression with scikit-learn's default
/// penalty, run to convergence. Features are [rows, n]; labels are class numbers from 0, [rows].
double probe(const at::Tensor& train, const at::Tensor& train_labels, const at::Tensor& test,
             const at::Tensor& test_labels);

/// The control for a probe of `model`: the same sizes and input, weights from N(0, 0.1²) and zero
/// biases, with the layers above the first normalized on `data`, and no training.
DBM untrained_control(const DBM& model, const at::Tensor& data,
                      const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
