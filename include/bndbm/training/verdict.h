#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bndbm {

/// How a run of `fit` went. Likelihoods are means over rows, in nats.
struct Verdict {
  int64_t training_rows = 0;
  /// Those set aside, or given as `valid`. With none, the likelihoods are of training rows.
  int64_t held_out_rows = 0;
  /// An estimate, which a model with no energy lacks.
  std::optional<double> log_likelihood = {};
  double independent = 0;  ///< The control: independent columns, fitted to the training rows.

  int64_t epochs = 0;      ///< Those that were run.
  int64_t best_epoch = 0;  ///< The one whose state the model has.
  int64_t setbacks = 0;    ///< How often the run went back with a lower rate.
  double learning_rate = 0;
  double weight_decay = 0;
  double l1 = 0;

  // Of a Boltzmann machine, as `layer_health` counts them:
  int64_t dead_units = 0;  ///< Always off or always on.
  int64_t duplicate_units = 0;

  /// What is wrong and what to try, in plain sentences. Empty if all is well.
  std::vector<std::string> advice = {};

  [[nodiscard]] bool loses() const { return log_likelihood && *log_likelihood <= independent; }
};

}  // namespace bndbm
