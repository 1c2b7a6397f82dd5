// The statistics that a model takes from data: mean activities and normalization. Call these
// without grad mode, on rows that have been checked.
#pragma once

#include <bndbm/nn/dbm.h>
#include <bndbm/nn/rows.h>

#include "src/engine/units.h"

namespace bndbm {

/// `row_weights @ states`, added in an order that does not depend on the number of threads.
at::Tensor column_sums(const at::Tensor& states, const at::Tensor& row_weights);

/// The mean of each column of `rows` as a model sees them, inside the units' range. Gaps do not
/// count, and rows do by their `weights`, if there are any. The result is as `like` in device and
/// dtype.
at::Tensor data_means(const Rows& rows, const at::Tensor& like, Binarize binarize,
                      const engine::Units& units = *engine::bernoulli(),
                      const at::Tensor& weights = {});

/// Sets a new model's visible means and biases from its data, whose rows count by their `weights`.
void start_visible_layer(DBMImpl& model, const Rows& rows, const at::Tensor& weights = {});

/// Then sets the statistics and offsets of its other layers.
void start_hidden_layers(DBMImpl& model, const Rows& rows, RandomKey key);

/// Sets the normalization statistics to those of one bottom-up pass over some of `rows`.
/// `after_layer` may change a layer's normalization before the pass goes on through it.
void calibrate(DBMImpl& model, const Rows& rows, RandomKey key,
               const std::function<void(LayerImpl&)>& after_layer = {});

/// Means over a batch. The parts that several processes observe add up to the whole.
struct Observations {
  Tensors deviations;  ///< Of each normalized layer's signal from its running mean.
  Tensors squares;     ///< Of those deviations.
  Tensors activities;  ///< Of every layer, at the steps that track them.
};

/// The part of the observations of a batch of `rows` that its mean-field `values` give.
Observations observe(const DBMImpl& model, const Tensors& gain, const Tensors& values, int64_t rows,
                     int64_t step, RandomKey key);

/// Moves the running statistics towards those of a batch of `rows`, at a `pace` of 1 or less.
void track_statistics(DBMImpl& model, const Observations& seen, int64_t rows, double pace);

/// Stores, for each unit and each of `steps` mean-field steps, the population mean and unbiased
/// variance of the signal over batches of `rows`: the inference statistics of the `paper` recipe.
void store_step_statistics(DBMImpl& model, const Rows& rows, int64_t batch_size, int64_t steps,
                           RandomKey key);

}  // namespace bndbm
