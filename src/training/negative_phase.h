#pragma once

#include <bndbm/nn/dbm.h>
#include <bndbm/training/options.h>

namespace bndbm {

/// Gives each step the model's side of the gradient, and keeps the chains that persist.
class NegativeChains {
 public:
  /// Each layer's states or probabilities, for a batch whose mean-field values are `data`.
  Tensors advance(const DBMImpl& model, const EnergyParameters& folded, const Tensors& data,
                  const TrainOptions& options, RandomKey key);

 private:
  Tensors states_;
  int64_t steps_ = 0;
};

}  // namespace bndbm
