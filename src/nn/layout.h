// From a DBM's options to its layers.
#pragma once

#include <bndbm/nn/dbm.h>

namespace bndbm {

/// Throws unless the options describe a model.
void check_layout(const DBMOptions& options);

bool is_normalized(const DBMOptions& options, int64_t layer);

inline double epsilon_of(const DBMOptions& options) {
  return options.epsilon().value_or(options.recipe() == Recipe::Stable ? 1 : 1e-5);
}

/// The γ that the `stable` recipe draws a normalized layer towards.
double target_scale(const DBMOptions& options, int64_t layer);

LayerOptions layer_options(const DBMOptions& options, int64_t index);

}  // namespace bndbm
