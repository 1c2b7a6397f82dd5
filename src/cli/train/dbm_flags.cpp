#include "src/cli/train/dbm_flags.h"

namespace bndbm::cli {
namespace {

const Names<bool> kLearningNames{{"learned", true}, {"fixed", false}};
const Names<bool> kVisibleNames{{"bernoulli", false}, {"gaussian", true}};

}  // namespace

void DbmFlags::declare(Arguments& arguments, TrainOptions& training) {
  arguments.texts("--types", types_,
                  "NAME=KIND,...: binary, category or number, in place of the inferred kind",
                  /*one_each=*/true);
  arguments.choice("--visible", is_gaussian, kVisibleNames,
                   "gaussian takes any real values, and standardizes them");
  arguments.texts("--ignore", ignored_, "NAME,...: columns to leave out", /*one_each=*/true);
  arguments.text(
      "--weights", weights,
      "How much each row counts: a column, a file, none, or identity:0.8 (an alignment's default)");
  arguments.choice("--recipe", model_.recipe(), kRecipeNames, "How the model starts and learns");
  arguments.number("--mean-field-steps", passes, 1, 1e4,
                   "Passes of inference (default: 10, or 1 with --patch)");
  arguments.number("--normalize", normalized_, 1, 1e3,
                   "Normalized layers (default: all but the first)");
  arguments.choice("--gamma", learn_scale_, kLearningNames,
                   "The normalization's scale (default: learned)");
  arguments.choice("--beta", model_.learn_shift(), kLearningNames, "The normalization's shift");
  arguments.number("--weight-std", model_.weight_std(), 0, 10, "The spread of the initial weights");
  arguments.number("--chains", training.chains(), 1, 1e6, "Persistent Gibbs chains");
  arguments.number("--gibbs-steps", training.gibbs_steps(), 1, 1e6, "Gibbs sweeps in a step");
  arguments.number("--l1", training.l1(), 0, 10,
                   "The L1 penalty on the first weights (default: follows from the count of rows)");
  arguments.choice(
      "--adam", training.adam(), kSwitchNames,
      "Adam for the first weights, which suits a strong --l1 (default: on for typed columns)");
  arguments.number("--momentum", training.momentum(), 0, 0.9999,
                   "The share of the last update that is kept");
  arguments.choice("--orthogonalize", training.orthogonalize(), kSwitchNames,
                   "Orthogonal updates between hidden layers (default: on for stable)");
  arguments.choice("--negative-phase", phase, kPhaseNames,
                   "Where the model's samples come from (default: pcd, or cd for a typed table)");
  arguments.number("--temperatures", training.temperatures(), 2, 1e3, "The ladder for tempering");
  arguments.number("--pretrain-epochs", training.pretrain_epochs(), 0, 1e7,
                   "Greedy epochs for each layer first");
  arguments.choice("--narrow", training.narrow(), kSwitchNames,
                   "Quicker products of 8 and 16 bits");
  arguments.text("--pictures", pictures,
                 "Write samples, filters and reconstructions to this folder");
}

Dataset DbmFlags::read(const std::string& path, ReadOptions options) const {
  for (auto [name, kind] : split_at_equals("--types", split_at_commas(types_))) {
    std::ranges::transform(kind, kind.begin(), [](unsigned char c) { return std::tolower(c); });
    require_usage(kind != "gaussian",
                  "--types: Gaussian units take all columns or none; pass --visible gaussian, and "
                  "--ignore for the columns of text");
    require_usage(kColumnKindNames.contains(kind),
                  "--types: expected binary, category or number, got '" + kind + "'");
    options.types()[name] = kColumnKindNames.at(kind);
  }
  return read_training_data(
      path,
      options.gaussian(is_gaussian == true).ignore(split_at_commas(ignored_)).weights(weights));
}

DBMOptions DbmFlags::options_for(const Dataset& data, const std::vector<int64_t>& hidden, Kind kind,
                                 NegativePhase chosen) const {
  DBMOptions options = dbm_options_for(data, hidden, kind, model_.recipe(), chosen);
  if (!normalized_.empty()) {
    options.normalized(normalized_);
  }
  return options.mean_field_steps(passes.value_or(options.mean_field_steps()))
      .learn_scale(learn_scale_.value_or(options.learn_scale()))
      .learn_shift(model_.learn_shift())
      .weight_std(model_.weight_std());
}

}  // namespace bndbm::cli
