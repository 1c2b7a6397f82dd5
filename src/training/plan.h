// The options that a Boltzmann machine's run takes where the user gives none. docs/training.md has
// the reasons.
#pragma once

#include <bndbm/nn/dbm.h>
#include <bndbm/training/options.h>

namespace bndbm {

/// Those of the model's recipe, which know no data. Throws if a given one is absurd.
TrainOptions with_recipe_defaults(TrainOptions options, const DBMImpl& model);

/// The length, the rate and the penalties that suit `rows`, and the recipe's for the rest.
TrainOptions with_data_defaults(TrainOptions options, const DBMImpl& model, const Rows& rows);

/// Whether tuning damps the model's leading directions, and so lets its first weights learn faster.
bool is_damped(const DBMImpl& model);

/// The rate of pretraining and of the layers above the first, as a share of the `planned` one.
double upper_share(const TrainOptions& given, const TrainOptions& planned, const DBMImpl& model);

/// Kish's effective sample size of rows with these weights.
double effective_rows(const Rows& rows, const at::Tensor& weights);

}  // namespace bndbm
