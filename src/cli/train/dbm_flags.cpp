#include "src/cli/train/dbm_flags.h"

namespace bndbm::cli {
namespace {

const Names<bool> kSwitchNames{{"on", true}, {"off", false}};
const Names<bool> kLearningNames{{"learned", true}, {"fixed", false}};

}  // namespace

void DbmFlags::declare(Arguments& arguments, TrainOptions& training) {
  arguments.choice("--recipe", model_.recipe(), kRecipeNames, "How the model starts and learns");
  arguments.number("--mean-field-steps", model_.mean_field_steps(), 1, 1e4, "Passes of inference");
  arguments.number("--normalize", normalized_, 1, 1e3,
                   "Normalized layers (default: all but the first)");
  arguments.choice("--gamma", learn_scale_, kLearningNames,
                   "The normalization's scale (default: learned)");
  arguments.choice("--beta", model_.learn_shift(), kLearningNames, "The normalization's shift");
  arguments.number("--weight-std", model_.weight_std(), 0, 10, "The spread of the initial weights");
  arguments.number("--chains", training.chains(), 1, 1e6, "Persistent Gibbs chains");
  arguments.number("--gibbs-steps", training.gibbs_steps(), 1, 1e6, "Gibbs sweeps in a step");
  arguments.number("--momentum", training.momentum(), 0, 0.9999,
                   "The share of the last update that is kept");
  arguments.choice("--orthogonalize", training.orthogonalize(), kSwitchNames,
                   "Orthogonal updates between hidden layers (default: on for stable)");
  arguments.choice("--negative-phase", training.negative_phase(), kPhaseNames,
                   "Where the model's samples come from");
  arguments.number("--temperatures", training.temperatures(), 2, 1e3, "The ladder for tempering");
  arguments.number("--pretrain-epochs", training.pretrain_epochs(), 0, 1e7,
                   "Greedy epochs for each layer first");
  arguments.choice("--narrow", training.narrow(), kSwitchNames, "16-bit weights in the chains");
  arguments.text("--pictures", pictures,
                 "Write samples, filters and reconstructions to this folder");
}

DBMOptions DbmFlags::options_for(const Dataset& data, const std::vector<int64_t>& hidden, Kind kind,
                                 NegativePhase phase) const {
  DBMOptions options = dbm_options_for(data, hidden, kind, model_.recipe(), phase);
  if (!normalized_.empty()) {
    options.normalized(normalized_);
  }
  return options.mean_field_steps(model_.mean_field_steps())
      .learn_scale(learn_scale_.value_or(options.learn_scale()))
      .learn_shift(model_.learn_shift())
      .weight_std(model_.weight_std());
}

}  // namespace bndbm::cli
