#include "src/training/plan.h"

#include "src/nn/input.h"
#include "src/nn/recipe.h"
#include "src/training/loop.h"

namespace bndbm {
namespace {

constexpr double kAdamRate = 0.02;

void check_for_dbm(const TrainOptions& options, const DBMImpl& model) {
  check_at_least("a batch_size", options.batch_size(), 1);
  check_at_least("pretrain_epochs", options.pretrain_epochs(), 0);
  check_at_least("a first_rate_factor", options.first_rate_factor(), 0);
  TORCH_CHECK(options.adam() != false || model.options.groups().empty(),
              "the weights of softmax groups always learn by Adam");
  check_at_least("chains", options.chains(), 1);
  check_at_least("mean_field_steps", options.mean_field_steps().value(), 1);
  check_at_least("gibbs_steps", options.gibbs_steps(), 1);
  check_at_least("temperatures", options.temperatures(), 2);
  TORCH_CHECK(options.momentum() >= 0 && options.momentum() < 1,
              "expected a momentum in [0, 1), got ", options.momentum());
  if (!model.has_energy()) {
    TORCH_CHECK(options.negative_phase() != NegativePhase::Tempering &&
                    options.negative_phase() != NegativePhase::Trajectory,
                "tempering needs an energy, but ", kNoEnergy);
    TORCH_CHECK(
        options.batch_size() > 1 && options.chains() > 1,
        "the paper recipe normalizes by the batch, so it needs a batch size and chains of 2 "
        "or more");
    TORCH_CHECK(options.group().size == 1,
                "the paper recipe normalizes by the whole batch at every inference step, so it "
                "trains in one process; the stable and exact recipes train in several");
  }
}

struct Survey {
  double variance;  // The sum over the visible units.
  double own;    // The share of that which is the rows' own, and does not come from drawing them.
  double known;  // The share of values that are no gaps.
};

Survey survey(const DBMImpl& model, const Rows& rows) {
  const at::Tensor some = inference_input(model, spread_rows(rows, 1000)).to(at::kCPU, at::kDouble);
  const at::Tensor means = some.nanmean(0);
  const auto values = (some - means).square().nanmean(0).nansum().item<double>();
  const bool is_drawn = model.options.binarize() == Binarize::Sample;
  const double variance =
      std::max(is_drawn ? (means * (1 - means)).nansum().item<double>() : values, 1e-9);
  // Rounding keeps the last digits of a sum, which vary with the processor, out of a run's
  // settings.
  const auto rounded = [](double value) { return std::round(value * 100) / 100; };
  return {std::max(rounded(variance), 0.01), rounded(values / variance),
          rounded(1 - some.isnan().mean(at::kDouble).item<double>())};
}

}  // namespace

int64_t planned_epochs(const TrainOptions& options, int64_t rows) {
  return epochs_for(options, rows, kFewestEpochs);
}

TrainOptions with_recipe_defaults(TrainOptions options, const DBMImpl& model) {
  const RecipeRules& rules = rules_of(model.options);
  const Schedule schedule = rules.rate_falls ? Schedule::Linear : Schedule::Constant;
  const bool adds_adam = options.adam() == true && model.options.groups().empty();
  options
      .learning_rate(options.learning_rate().value_or(
          (adds_adam ? kAdamRate : rules.learning_rate) * options.first_rate_factor()))
      .schedule(options.schedule().value_or(schedule))
      .orthogonalize(options.orthogonalize().value_or(rules.orthogonalizes))
      .mean_field_steps(options.mean_field_steps().value_or(model.options.mean_field_steps()));
  check_for_dbm(options, model);
  return options;
}

double effective_rows(const Rows& rows, const at::Tensor& weights) {
  const at::Tensor shares = weights.defined() ? weights / weights.sum(at::kDouble) : at::Tensor();
  return shares.defined() ? std::round(1 / shares.square().sum().item<double>())
                          : static_cast<double>(rows.size());
}

bool is_damped(const DBMImpl& model) {
  return rules_of(model.options).damps && model.is_centered() && model.options.groups().empty();
}

double upper_share(const TrainOptions& given, const TrainOptions& planned, const DBMImpl& model) {
  const bool is_own = given.learning_rate() && given.adam() != true;
  const double rate = planned.learning_rate().value();
  return is_own || rate == 0 ? 1 : rules_of(model.options).learning_rate / rate;
}

TrainOptions with_data_defaults(TrainOptions options, const DBMImpl& model, const Rows& rows) {
  // With fewer rows than this, a typed table's L2 penalty grows faster than a fixed prior's would.
  constexpr double kManyRows = 5000;
  // The noise in a gradient grows with the variance of the data.
  constexpr double kRateForAUnitOfVariance = 20;
  constexpr double kMostDecay = 0.01;
  constexpr int64_t kMostStretchedEpochs = 150;
  const Survey data = survey(model, rows);
  const double count = effective_rows(rows, options.row_weights());
  const bool has_groups = !model.options.groups().empty();
  const bool is_table = has_groups && model.options.schema().alphabet.empty();
  const double strength = has_groups ? 1 / count : data.own * data.own / count;
  if (!options.has_weight_decay()) {
    const double for_groups =
        strength * (is_table ? std::max(1.0, std::sqrt(kManyRows / count)) : 1);
    options.weight_decay(has_groups ? for_groups : std::min(2 * strength, kMostDecay));
  }
  options.l1(options.l1().value_or(has_groups ? 10 * strength : 0));
  if (!options.learning_rate() && is_damped(model) && options.adam() != true) {
    // Smaller batches are noisier still.
    const double rows_in_a_step =
        static_cast<double>(std::min({options.batch_size(), options.chains(), int64_t{100}}));
    const double rate =
        kRateForAUnitOfVariance / data.variance * rows_in_a_step / 100 * (1 - options.momentum());
    options.learning_rate(std::clamp(rate, rules_of(model.options).learning_rate, 1.0) *
                          options.first_rate_factor());
  }
  // A pair of columns teaches only in the rows that have both.
  const int64_t whole = planned_epochs(options, rows.size());
  const int64_t stretched =
      std::llround(static_cast<double>(whole) / std::max(data.known * data.known, 1 / 3.0));
  options.epochs(
      options.epochs().value_or(std::max(whole, std::min(stretched, kMostStretchedEpochs))));
  return with_recipe_defaults(std::move(options), model);
}

}  // namespace bndbm
