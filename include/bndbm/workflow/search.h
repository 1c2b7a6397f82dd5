// `--layers auto`: a choice of layers and settings by short runs. docs/training.md has the method.
#pragma once

#include <bndbm/nn/dbm.h>
#include <bndbm/training/options.h>

namespace bndbm {

struct Trial {
  std::vector<int64_t> hidden;
  NegativePhase negative_phase;
  bool adam;
  Verdict verdict;  ///< It has no likelihood if the run diverged.
};

struct SearchOptions {
  /// A factor on the work of all trials.
  TORCH_ARG(double, budget) = 1;
  /// Whether it may change `negative_phase` and `gibbs_steps`. It changes no other option that is
  /// set.
  TORCH_ARG(bool, chooses_sampler) = true;
  TORCH_ARG(at::Device, device) = at::kCPU;
  TORCH_ARG(std::function<void(const Trial&)>, on_trial);
};

struct Choice {
  DBMOptions model;
  TrainOptions training;
  std::vector<Trial> trials = {};
  bool finished = true;  ///< False if `should_stop` ended the search.
};

/// The options of a new model, and of its run, that gave held-out `rows` the highest likelihood.
/// They are `model` with other hidden layers, and `training` with more set.
///
///     const Choice choice = choose_layers(dbm_options_for(data), data.rows,
///     train_options_for(data)); DBM model(choice.model); Trainer(model,
///     choice.training).fit(data.rows);
BNDBM_API Choice choose_layers(const DBMOptions& model, const Rows& rows,
                               const TrainOptions& training = {}, const SearchOptions& options = {},
                               const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
