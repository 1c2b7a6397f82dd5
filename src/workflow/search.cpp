#include <bndbm/measures/mixing.h>
#include <bndbm/training/trainer.h>
#include <bndbm/workflow/search.h>
#include <fmt/format.h>

#include "src/nn/recipe.h"
#include "src/training/divergence.h"
#include "src/training/group.h"
#include "src/training/loop.h"
#include "src/training/plan.h"

namespace bndbm {
namespace {

// Work is counted in steps times weights, and not in seconds, so that a seed gives one choice.
constexpr double kWorkOfTheTrials = 2.5e9;
constexpr double kWorkOfALongTrial = 1.4e9;
constexpr double kWeightsWorthOfOverhead = 12000;
constexpr int64_t kStepsOfATrial = 2000;
constexpr double kMostSteps = 20000;
constexpr int64_t kSweeps = 4;

// The penalties are in units of 1 over the count of rows.
struct Point {
  bool operator==(const Point&) const = default;

  std::vector<int64_t> hidden;
  bool adam = false;
  double decay = 1;
  double l1 = 0;
  double rate = 1;
  bool trajectory = false;
  int64_t steps = 0;  // Or those of a short trial.
};

class Search {
 public:
  Search(DBMOptions model, const Rows& rows, TrainOptions given, const SearchOptions& options,
         RandomKey key)
      : choice_{std::move(model), std::move(given)},
        rows_(rows),
        options_(options),
        key_(key),
        count_(effective_rows(rows, choice_.training.row_weights())),
        left_(kWorkOfTheTrials * options.budget()) {}

  Choice run() {
    start();
    try_trajectory(tried_);
    for (Point before; before != best_ && choice_.finished;) {
      before = best_;
      scale(&Point::l1, 2, !choice_.training.l1());
      scale(&Point::rate, 2, !choice_.training.learning_rate());
      Point deeper = best_;
      deeper.hidden.push_back(std::max<int64_t>(best_.hidden.back() / 4, 2));
      improves(deeper, kWorthMoreUnits);
      widen();
      scale(&Point::decay, 3, !choice_.training.has_weight_decay());
    }
    try_trajectory({best_});
    lengthen();
    TORCH_CHECK(!choice_.finished || std::isfinite(figure_),
                "training diverged in every trial; try a lower learning rate");
    TrainOptions training = training_at(best_);
    training.epochs(epochs_for(training, rows_.size(), kFewestEpochs, steps_at(best_)));
    return {model_at(best_), training, choice_.trials, choice_.finished};
  }

 private:
  // The share of the likelihood that more units or layers must gain. They look better in a short
  // run than they are, and leave the chosen run fewer steps.
  static constexpr double kWorthMoreUnits = 0.008;

  [[nodiscard]] int64_t steps_at(const Point& point) const {
    const double share = std::min(std::sqrt(options_.budget()), 1.0);
    return std::max<int64_t>({point.steps, std::llround(kStepsOfATrial * share), 1});
  }

  [[nodiscard]] DBMOptions model_at(const Point& point) const {
    DBMOptions model = choice_.model;
    model.sizes().resize(1);
    std::ranges::copy(point.hidden, std::back_inserter(model.sizes()));
    if (!model.unit_kinds().empty()) {
      model.unit_kinds().resize(model.sizes().size(), model.unit_kinds().back());
    }
    return model;
  }

  [[nodiscard]] TrainOptions training_at(const Point& point) const {
    TrainOptions training = choice_.training;
    if (!training.has_weight_decay()) {
      training.weight_decay(point.decay / count_);
    }
    if (options_.chooses_sampler() && choice_.model.groups().empty()) {
      training.gibbs_steps(kSweeps);
    }
    return training.l1(training.l1().value_or(point.l1 / count_))
        .adam(point.adam)
        .first_rate_factor(training.first_rate_factor() * point.rate)
        .negative_phase(point.trajectory ? NegativePhase::Trajectory : training.negative_phase());
  }

  [[nodiscard]] bool has_ladder(const Point& point) const {
    return training_at(point).negative_phase() == NegativePhase::Trajectory;
  }

  [[nodiscard]] double work_of_a_step(const Point& point) const {
    const std::vector<int64_t> sizes = model_at(point).sizes();
    double weights = kWeightsWorthOfOverhead;
    for (size_t layer = 1; layer < sizes.size(); ++layer) {
      // Mean-field passes go over the upper weights many times.
      weights += static_cast<double>(sizes[layer - 1] * sizes[layer] * (layer > 1 ? 4 : 1));
    }
    return weights * (has_ladder(point) ? 3 : 1);
  }

  // All trials hold out the same rows.
  Verdict trained(const DBM& model, const Point& point) {
    constexpr double kHeldOutShare = 0.15;
    constexpr double kMostHeldOut = 1000;
    TrainOptions training = training_at(point);
    const auto rows = static_cast<double>(rows_.size());
    training.validation(
        std::clamp(kMostHeldOut / rows, 1 / rows, std::max(kHeldOutShare, 1 / rows)));
    // On many rows, a trial learns from an even share of them.
    const int64_t stride = (rows_.size() - 1) / (steps_at(point) * training.batch_size()) + 1;
    const Rows some = rows_.every(stride);
    if (training.row_weights().defined()) {
      training.row_weights(training.row_weights().slice(0, 0, {}, stride));
    }
    Verdict verdict;
    training.epochs(epochs_for(training.epochs(std::nullopt), some.size(), 1, steps_at(point)))
        .pretrain_epochs(0)
        .checkpoint(std::nullopt)
        .on_progress(nullptr)
        .on_verdict([&](const Verdict& found) { verdict = found; });
    try {
      choice_.finished = Trainer(model, training, generator_for(key_)).fit(some);
    } catch (const Divergence& divergence) {
      verdict.advice.emplace_back(divergence.what_without_backtrace());
    }
    return verdict;
  }

  // So that no processor's rounding can part the ranks.
  [[nodiscard]] double agreed(double figure) const {
    return std::stod(
        broadcast(choice_.training.group(), fmt::format("{}", figure), options_.device()));
  }

  // Whether the point leads the best one so far by a `margin`, a share of its likelihood.
  bool improves(const Point& point, double margin = 0) {
    const double work = work_of_a_step(point) * static_cast<double>(steps_at(point));
    const bool is_needed = !std::isfinite(figure_) || (point.trajectory && !best_.trajectory);
    // A higher rate wins short trials, but outruns the ladder too often to be trained afresh.
    const bool is_rash = point.rate > 1 && has_ladder(point);
    if (!choice_.finished || (work > left_ && !is_needed) || is_rash ||
        std::ranges::count(tried_, point) > 0) {
      return false;
    }
    left_ -= work;
    tried_.push_back(point);
    const DBM model(model_at(point));
    model.ptr()->to(options_.device());
    const Verdict verdict = trained(model, point);
    if (!choice_.finished) {
      return false;
    }
    choice_.trials.push_back(
        {point.hidden, training_at(point).negative_phase(), point.adam, verdict});
    if (options_.on_trial()) {
      options_.on_trial()(choice_.trials.back());
    }
    const double figure = agreed(verdict.log_likelihood.value_or(-INFINITY));
    // A trial that had to go back owes its figure to luck, which the chosen run may lack.
    if (figure + margin * figure <= figure_ || (verdict.setbacks > 0 && !is_needed)) {
      return false;
    }
    std::tie(best_, figure_, best_model_) = std::tuple(point, figure, model);
    return true;
  }

  // Dense weights by plain steps, and sparse ones by Adam.
  void start() {
    const int64_t visible = choice_.model.sizes().front();
    if (!choice_.model.groups().empty()) {
      improves({{choice_.model.sizes().at(1)}, true, 1, 10});
      return;
    }
    const int64_t width = std::clamp<int64_t>(4 * visible, 8, 128);
    if (choice_.training.adam() != true) {
      improves({{width}, false, 2, 0.25});
    }
    if (choice_.training.adam() != false) {
      improves({{width}, true, 0.3, 8});
    }
  }

  // Goes up for as long as that helps, or else down.
  template <typename Move>
  void walk(const Move& move, double margin) {
    const Point before = best_;
    while (improves(move(best_, /*up=*/true), margin)) {
    }
    for (const bool goes_down = before == best_;
         goes_down && improves(move(best_, /*up=*/false));) {
    }
  }

  void scale(double Point::* setting, double factor, bool is_free) {
    walk(
        [&](Point point, bool up) {
          point.*setting *= !is_free ? 1 : up ? factor : 1 / factor;
          return point;
        },
        0);
  }

  void widen() {
    walk(
        [](Point point, bool up) {
          for (int64_t& units : point.hidden) {
            units = up ? 2 * units : std::max<int64_t>(units / 2, 2);
          }
          return point;
        },
        kWorthMoreUnits);
  }

  // Where chains do not mix, the ladder keeps the clusters' shares, which is worth a slight loss.
  void try_trajectory(std::vector<Point> points) {
    constexpr int64_t kSteps = 1000;
    if (options_.chooses_sampler() && choice_.finished && best_model_ && !best_.trajectory &&
        choice_.training.negative_phase() == NegativePhase::Persistent &&
        agreed(mixing(best_model_, kSteps, generator_for(key_)).warning() ? 1 : 0) > 0) {
      for (Point& point : points) {
        point.trajectory = true;
        point.rate = std::min(point.rate, 1.0);
        improves(point, best_.trajectory ? 0 : -0.02);
      }
    }
  }

  // A longer run overfits more, so it also tries a stronger penalty.
  void lengthen() {
    Point longer = best_;
    longer.steps = std::llround(options_.budget() *
                                std::min(kMostSteps, kWorkOfALongTrial / work_of_a_step(best_)));
    if (2 * longer.steps < 3 * steps_at(best_) || choice_.training.epochs()) {
      return;
    }
    left_ = 2.1 * kWorkOfALongTrial * options_.budget();
    improves(longer);
    (longer.adam ? longer.l1 : longer.decay) *= 2;
    improves(longer);
  }

  Choice choice_;
  const Rows& rows_;
  const SearchOptions& options_;
  RandomKey key_;
  double count_;
  double left_;
  std::vector<Point> tried_;
  Point best_{{1}};
  double figure_ = -INFINITY;
  DBM best_model_ = nullptr;
};

}  // namespace

Choice choose_layers(const DBMOptions& model, const Rows& rows, const TrainOptions& training,
                     const SearchOptions& options, const std::optional<at::Generator>& generator) {
  constexpr int64_t kFewestRows = 10;
  TORCH_CHECK_VALUE(training.tuning().value_or(rules_of(model).tunes),
                    "--layers auto compares held-out likelihoods, so it needs --tuning on");
  TORCH_CHECK_VALUE(!model.normalized(),
                    "--layers auto chooses the depth, so leave out --normalize");
  TORCH_CHECK_VALUE(options.budget() > 0 && options.budget() <= 1e6,
                    "expected a budget above 0, got ", options.budget());
  TORCH_CHECK(rows.size() >= kFewestRows, "--layers auto needs ", kFewestRows,
              " rows or more, to hold some out; give the sizes");
  return Search(model, rows, training, options, RandomKey::from(generator)).run();
}

}  // namespace bndbm
