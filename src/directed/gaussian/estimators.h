// Draws through a chain of Gaussian layers, and gradients through those draws.
#pragma once

#include <bndbm/directed/gaussian.h>

namespace bndbm {

struct Chain {
  size_t layers;
  std::function<Normal(size_t index, const at::Tensor& previous)> conditional;
};

/// `start`, [rows, inputs], and `samples` draws of each layer, [rows * samples, units]. The key's
/// first row counts rows, not samples.
Tensors draw_chain(const Chain& chain, const at::Tensor& start, int64_t samples, RandomKey key);

/// How a row's samples become one value.
enum class Average : uint8_t { Mean, LogMeanExp };

/// The average of `f` over draws of the last layer, [rows], with the `estimator`'s gradient.
at::Tensor chain_expectation(const Chain& chain, const at::Tensor& start, const RowFunction& f,
                             int64_t samples, Average average, Estimator estimator, RandomKey key);

/// [rows], for `values` [rows, units].
at::Tensor log_density(const Normal& normal, const at::Tensor& values);

/// The first `layers` layers of a network.
Chain chain_of(GaussianNetworkImpl& model, size_t layers);

/// log p(outputs | the layer before them), where that layer has any number of draws for each row.
at::Tensor output_log_density(GaussianNetworkImpl& model, const at::Tensor& before,
                              const at::Tensor& outputs);

/// Checked rows of inputs or outputs, on the model's device and in its dtype.
at::Tensor gaussian_rows(const GaussianNetworkImpl& model, const at::Tensor& rows,
                         bool are_outputs);

}  // namespace bndbm
