#pragma once

#include <bndbm/nn/dbm.h>

namespace bndbm {

struct Gradient {
  at::Tensor parameter;
  at::Tensor ascent;  ///< The direction in which the log-likelihood rises.
};

/// Appendix E for each parameter that requires a gradient: the mean over `data` less the mean over
/// `chains` of the derivative of -energy, with the statistics held fixed. Both hold every layer's
/// states or probabilities. The `stable` and `paper` recipes leave out the factors γ̄.
BNDBM_API std::vector<Gradient> gradients(const DBM& model, const Tensors& data,
                                          const Tensors& chains);

}  // namespace bndbm
