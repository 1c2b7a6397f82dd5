// The options of a new model that fits some data. `hidden` lists the sizes of its hidden layers
// from the data's side, and is empty for the default ones. A directed model has none for {0}.
#pragma once

#include <bndbm/workflow/inputs.h>

namespace bndbm {

/// By default 500, 100. The paper's recipe with `NegativePhase::Probabilities` is its CD-prob
/// variant, which normalizes every hidden layer and fixes γ.
BNDBM_API DBMOptions dbm_options_for(const Dataset& data, std::vector<int64_t> hidden = {},
                                     Kind kind = Kind::BatchNormalized,
                                     Recipe recipe = Recipe::Stable,
                                     NegativePhase phase = NegativePhase::Persistent);

/// By default 200, 200.
BNDBM_API SBNOptions sbn_options_for(const Examples& data, const std::vector<int64_t>& hidden = {});

/// By default 8.
BNDBM_API GaussianOptions gaussian_options_for(const Examples& data,
                                               const std::vector<int64_t>& hidden = {});

}  // namespace bndbm
