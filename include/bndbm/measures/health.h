// Cheap signs of what a model's units are doing. None of them shows that a model is good.
#pragma once

#include <bndbm/nn/dbm.h>
#include <bndbm/nn/rows.h>

namespace bndbm {

/// The mean, over all values, of the squared difference between the input and its reconstruction.
BNDBM_API double reconstruction_error(const DBM& model, const Rows& data);

/// One hidden layer's mean-field values and signals over some rows.
struct LayerHealth {
  int64_t dead = 0;       ///< Units below 0.01 on every row.
  int64_t saturated = 0;  ///< Units above 0.99 on every row.
  int64_t duplicate = 0;  ///< Other units whose correlation with an earlier one passes ±0.95.
  double mean_activity = 0;
  double signal_mean = 0;      ///< Of the input to the sigmoid, over rows and units.
  double signal_variance = 0;  ///< Of that input over rows, averaged over units.
};

/// One entry for each hidden layer, from about 5,000 evenly spread rows of `data`.
BNDBM_API std::vector<LayerHealth> layer_health(const DBM& model, const Rows& data);

/// A JSON array with an object for each layer, as logs hold it.
BNDBM_API std::string health_json(const std::vector<LayerHealth>& layers);

}  // namespace bndbm
