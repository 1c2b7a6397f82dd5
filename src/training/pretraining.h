#pragma once

#include <bndbm/nn/dbm.h>
#include <bndbm/training/options.h>

namespace bndbm {

/// Greedy layer-wise pretraining (Salakhutdinov and Hinton, 2009) of an initialized model, on
/// checked rows and without grad mode. `options` has no unset value.
void pretrain(DBMImpl& model, const at::Tensor& rows, const TrainOptions& options, RandomKey key);

}  // namespace bndbm
