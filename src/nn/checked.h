// What the models' methods do once their rows have been checked, for callers that check a whole
// data set where it enters.
#pragma once

#include <bndbm/nn/classifier.h>
#include <bndbm/nn/complete.h>

namespace bndbm::checked {

Tensors mean_field(const DBMImpl& model, const at::Tensor& rows);
at::Tensor reconstruct(const DBMImpl& model, const at::Tensor& rows);
at::Tensor complete(const DBMImpl& model, const at::Tensor& rows, const CompleteOptions& options,
                    RandomKey key);
/// The visible probabilities at the end of one chain for each row, which holds the row's given
/// units.
at::Tensor chain_probabilities(const DBMImpl& model, const at::Tensor& rows, int64_t steps,
                               RandomKey key);

struct Dropout {
  double rate;
  double input_rate;
  RandomKey key;
};

/// The values of all layers, the visible one first.
Tensors layer_values(const ClassifierImpl& model, const at::Tensor& rows,
                     const std::optional<Dropout>& dropout = {});
Tensors mean_field(const ClassifierImpl& model, const at::Tensor& rows);
at::Tensor logits(const ClassifierImpl& model, const at::Tensor& rows,
                  const std::optional<Dropout>& dropout = {});

}  // namespace bndbm::checked
