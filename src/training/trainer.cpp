#include <bndbm/training/trainer.h>

#include "src/nn/fold.h"
#include "src/nn/rows.h"
#include "src/training/ascent.h"
#include "src/training/divergence.h"
#include "src/training/epochs.h"
#include "src/training/negative_phase.h"
#include "src/training/pretraining.h"
#include "src/training/statistics.h"

namespace bndbm {
namespace {

constexpr int64_t kStepsBetweenChecks = 100;

// The independent uses of randomness.
enum Purpose : uint8_t { kStart, kPretraining, kOrder, kInput, kChains, kStatistics, kPopulation };

TrainOptions with_recipe_defaults(TrainOptions options, const DBMOptions& model) {
  const bool stable = model.recipe() == Recipe::Stable;
  const Schedule schedule = model.recipe() == Recipe::Paper ? Schedule::Constant : Schedule::Linear;
  return options.learning_rate(options.learning_rate().value_or(stable ? 0.1 : 0.01))
      .schedule(options.schedule().value_or(schedule))
      .orthogonalize(options.orthogonalize().value_or(stable))
      .mean_field_steps(options.mean_field_steps().value_or(model.mean_field_steps()));
}

void check(const TrainOptions& options, const DBMImpl& model) {
  const auto at_least = [](const char* name, auto value, int least) {
    TORCH_CHECK(std::isfinite(value) && value >= least, "Trainer: expected ", name, " of ", least,
                " or more, got ", value);
  };
  at_least("epochs", options.epochs().value_or(0), 0);
  at_least("pretrain_epochs", options.pretrain_epochs(), 0);
  at_least("a batch_size", options.batch_size(), 1);
  at_least("chains", options.chains(), 1);
  at_least("mean_field_steps", options.mean_field_steps().value(), 1);
  at_least("gibbs_steps", options.gibbs_steps(), 1);
  at_least("temperatures", options.temperatures(), 2);
  at_least("a learning_rate", options.learning_rate().value(), 0);
  at_least("a weight_decay", options.weight_decay(), 0);
  TORCH_CHECK(options.momentum() >= 0 && options.momentum() < 1,
              "Trainer: expected a momentum in [0, 1), got ", options.momentum());
  if (!model.has_energy()) {
    TORCH_CHECK(options.negative_phase() != NegativePhase::Tempering,
                "tempering needs an energy, but ", kNoEnergy);
    TORCH_CHECK(
        options.batch_size() > 1 && options.chains() > 1,
        "the paper recipe normalizes by the batch, so it needs a batch size and chains of 2 "
        "or more");
  }
}

}  // namespace

class Trainer::Run {
 public:
  Run(DBM model, const TrainOptions& options, RandomKey key)
      : model_(std::move(model)),
        options_(with_recipe_defaults(options, model_->options)),
        rate_(options_.learning_rate().value()),
        key_(key) {
    check(options_, *model_);
  }

  void fit(const at::Tensor& data) {
    const at::Tensor rows = training_rows(data, /*may_wait=*/true);
    if (start(rows) && options_.pretrain_epochs() > 0) {
      pretrain(*model_, rows, options_, key(kPretraining));
    }
    const EpochPlan plan{epochs_for(options_, rows.size(0)), options_.batch_size(), rate_,
                         options_.schedule().value()};
    for_each_batch(rows, plan, key(kOrder), [&](const at::Tensor& batch, const Progress& progress) {
      update(rows.index_select(0, batch),
             progress.learning_rate * batch_share(batch, rows, plan.batch_size));
      if (progress.step % kStepsBetweenChecks == 0) {
        check_weights(*model_, rate_);
      }
      if (options_.on_progress()) {
        // The callback may measure the model at the end of an epoch, so it is made usable.
        if (progress.ends_epoch) {
          settle(spread_rows(rows, 2 * plan.batch_size));
        }
        options_.on_progress()(progress);
      }
    });
    finish(rows);
  }

  void step(const at::Tensor& data, double rate_factor) {
    TORCH_CHECK(std::isfinite(rate_factor) && rate_factor >= 0,
                "Trainer::step: expected a rate_factor of 0 or more, got ", rate_factor);
    const at::Tensor rows = training_rows(data, /*may_wait=*/false);
    start(rows);
    for (const at::Tensor& batch : rows.split(options_.batch_size())) {
      update(batch, rate_factor * rate_ * batch_share(batch, rows, options_.batch_size()));
    }
  }

  void backward(const at::Tensor& batch) {
    const at::Tensor rows = training_rows(batch, /*may_wait=*/false);
    start(rows);
    learn(rows, [](const std::vector<Gradient>& found) {
      for (const auto& [parameter, ascent] : found) {
        at::Tensor& grad = parameter.mutable_grad();
        grad = grad.defined() ? grad.sub_(ascent) : -ascent;
      }
    });
  }

  void finish(const at::Tensor& data) {
    const at::Tensor rows = training_rows(data, /*may_wait=*/true);
    start(rows);
    settle(rows);
    check_weights(*model_, rate_);
    check_reconstruction(*model_, rows, rate_);
  }

 private:
  [[nodiscard]] RandomKey key(Purpose purpose) const { return key_.fork(purpose).fork(steps_); }

  // Checking values on another device makes the host wait for it, which a step must not.
  [[nodiscard]] at::Tensor training_rows(const at::Tensor& data, bool may_wait) const {
    at::Tensor rows = as_rows(data, model_->options.sizes().front());
    TORCH_CHECK(rows.size(0) > 0, "there are no rows to train on");
    if (may_wait || rows.is_cpu()) {
      check_values(rows);
    }
    return rows;
  }

  // Returns whether the model was new.
  bool start(const at::Tensor& rows) {
    const bool is_new = !std::exchange(started_, true) && !model_->initialized.item<bool>();
    if (is_new) {
      initialize(*model_, rows, key(kStart));
    }
    return is_new;
  }

  void settle(const at::Tensor& rows) {
    if (!model_->has_energy()) {
      const int64_t steps = std::max({model_->options.mean_field_steps(),
                                      options_.mean_field_steps().value(), options_.gibbs_steps()});
      store_step_statistics(*model_, rows, options_.batch_size(), steps, key(kPopulation));
    }
    model_->eval();
  }

  void update(const at::Tensor& batch, double rate) {
    learn(batch, [&](const std::vector<Gradient>& found) {
      ascent_.apply(*model_, found, options_, rate, steps_);
    });
  }

  template <typename Use>
  void learn(const at::Tensor& batch, const Use& use_gradients) {
    model_->train();
    const EnergyParameters folded = fold(*model_);
    const Tensors data = infer(*model_, folded, training_input(*model_, batch, key(kInput)),
                               options_.mean_field_steps().value());
    const Tensors dreams = chains_.advance(*model_, folded, data, options_, key(kChains));
    const Observations seen = observe(*model_, data, batch.size(0), steps_, key(kStatistics));
    use_gradients(gradients(model_, data, dreams));
    track_statistics(*model_, seen, batch.size(0));
    ++steps_;
  }

  DBM model_;
  TrainOptions options_;
  double rate_;
  RandomKey key_;
  NegativeChains chains_;
  Ascent ascent_;
  int64_t steps_ = 0;
  bool started_ = false;
};

Trainer::Trainer(DBM model, const TrainOptions& options,
                 const std::optional<at::Generator>& generator)
    : run_(std::make_unique<Run>(std::move(model), options, RandomKey::from(generator))) {}

Trainer::~Trainer() = default;
Trainer::Trainer(Trainer&& other) noexcept = default;
Trainer& Trainer::operator=(Trainer&& other) noexcept = default;

void Trainer::fit(const at::Tensor& data) {
  const at::NoGradGuard no_grad;
  run_->fit(data);
}

void Trainer::step(const at::Tensor& data, double rate_factor) {
  const at::NoGradGuard no_grad;
  run_->step(data, rate_factor);
}

void Trainer::backward(const at::Tensor& batch) {
  const at::NoGradGuard no_grad;
  run_->backward(batch);
}

void Trainer::finish(const at::Tensor& data) {
  const at::NoGradGuard no_grad;
  run_->finish(data);
}

}  // namespace bndbm
