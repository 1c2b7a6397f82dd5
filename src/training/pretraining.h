#pragma once

#include <bndbm/nn/dbm.h>

#include "src/training/loop.h"

namespace bndbm {

/// Greedy layer-wise pretraining (Salakhutdinov and Hinton, 2009) of an initialized model, on
/// checked rows and without grad mode. Returns false if the loop was told to stop.
bool pretrain(DBMImpl& model, const Rows& rows, Loop& loop, double rate_share, RandomKey key);

}  // namespace bndbm
