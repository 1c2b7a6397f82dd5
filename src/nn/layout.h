// From a DBM's options to its layers.
#pragma once

#include <bndbm/nn/dbm.h>

#include "src/engine/units.h"
#include "src/nn/recipe.h"

namespace bndbm {

/// Throws unless the options describe a model.
void check_layout(const DBMOptions& options);

bool is_normalized(const DBMOptions& options, int64_t layer);

inline double epsilon_of(const DBMOptions& options) {
  return options.epsilon().value_or(rules_of(options).epsilon);
}

/// The γ that a recipe which steers it draws a normalized layer towards.
double target_scale(const DBMOptions& options, int64_t layer);

std::string unit_kind(const DBMOptions& options, size_t layer);

engine::UnitsPointer units_of(const DBMOptions& options, size_t layer);
engine::UnitsPointer units_of(const LayerImpl& layer);

inline engine::UnitsPointer visible_units(const DBMOptions& options) {
  return units_of(options, 0);
}

inline bool has_gaussian_units(const DBMOptions& options) {
  return unit_kind(options, 0) == engine::kGaussian;
}

/// Whether chains cool down from independent units, since the data's modes lie far apart.
inline bool anneals_chains(const DBMOptions& options) {
  return !options.groups().empty() || has_gaussian_units(options);
}

inline bool takes_gaps(const DBMOptions& options) {
  return !options.groups().empty() || options.schema().gaps;
}

/// What the values of a row may be.
ValueRange visible_range(const DBMOptions& options);

LayerOptions layer_options(const DBMOptions& options, int64_t index);

/// Freezes a hidden layer, or lets it learn. A fixed γ or β stays fixed.
void let_learn(const LayerImpl& layer, bool learns);

inline std::string layer_name(size_t layer) {
  return layer == 0 ? "visible" : "hidden" + std::to_string(layer);
}

}  // namespace bndbm
