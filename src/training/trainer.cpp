#include <bndbm/names.h>
#include <bndbm/training/trainer.h>
#include <c10/util/ScopeExit.h>

#include "src/engine/gaps.h"
#include "src/nn/description.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "src/training/ascent.h"
#include "src/training/divergence.h"
#include "src/training/group_ascent.h"
#include "src/training/negative_phase.h"
#include "src/training/pretraining.h"
#include "src/training/shard_gradients.h"
#include "src/training/statistics.h"

namespace bndbm {
namespace {

// The independent uses of randomness.
enum Purpose : uint8_t {
  kStart,
  kPretraining,
  kOrder,
  kInput,
  kChains,
  kStatistics,
  kPopulation,
  kGaps,
  kCategories
};

TrainOptions with_recipe_defaults(TrainOptions options, const DBMOptions& model) {
  const RecipeRules& rules = rules_of(model);
  const Schedule schedule = rules.rate_falls ? Schedule::Linear : Schedule::Constant;
  return options.learning_rate(options.learning_rate().value_or(rules.learning_rate))
      .schedule(options.schedule().value_or(schedule))
      .orthogonalize(options.orthogonalize().value_or(rules.orthogonalizes))
      .mean_field_steps(options.mean_field_steps().value_or(model.mean_field_steps()));
}

void check_for_dbm(const TrainOptions& options, const DBMImpl& model) {
  check_at_least("pretrain_epochs", options.pretrain_epochs(), 0);
  check_at_least("chains", options.chains(), 1);
  check_at_least("mean_field_steps", options.mean_field_steps().value(), 1);
  check_at_least("gibbs_steps", options.gibbs_steps(), 1);
  check_at_least("temperatures", options.temperatures(), 2);
  TORCH_CHECK(options.momentum() >= 0 && options.momentum() < 1,
              "expected a momentum in [0, 1), got ", options.momentum());
  if (!model.has_energy()) {
    TORCH_CHECK(options.negative_phase() != NegativePhase::Tempering,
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

Json settings_of(const DBMImpl& model, const TrainOptions& options, int64_t epochs) {
  Json settings = describe(model);
  settings.update({{"epochs", epochs},
                   {"chains", options.chains()},
                   {"momentum", options.momentum()},
                   {"orthogonalize", options.orthogonalize().value()},
                   {"training mean_field_steps", options.mean_field_steps().value()},
                   {"gibbs_steps", options.gibbs_steps()},
                   {"negative_phase", name_of(kPhaseNames, options.negative_phase())},
                   {"temperatures", options.temperatures()},
                   {"pretrain_epochs", options.pretrain_epochs()},
                   {"narrow", options.narrow()}});
  return settings;
}

// Kish's effective sample size.
double effective_rows(const Rows& rows, const at::Tensor& weights) {
  const at::Tensor shares = weights.defined() ? weights / weights.sum(at::kDouble) : at::Tensor();
  return shares.defined() ? 1 / shares.square().sum().item<double>()
                          : static_cast<double>(rows.size());
}

}  // namespace

class Trainer::Run {
 public:
  Run(DBM model, const TrainOptions& options, RandomKey key)
      : model_(std::move(model)),
        loop_(*model_, with_recipe_defaults(options, model_->options), key),
        options_(loop_.options()),
        rate_(options_.learning_rate().value()) {
    check_for_dbm(options_, *model_);
  }

  bool fit(const Rows& rows) {
    check_data(rows);
    const int64_t epochs = planned_epochs(options_, rows.size());
    const auto unlock = c10::make_scope_exit([this] { loop_.end(); });
    const bool resumes = loop_.begin(settings_of(*model_, options_, epochs), {rows});
    const bool is_new =
        start(rows, options_.row_weights(), effective_rows(rows, options_.row_weights()));
    const bool pretrains =
        resumes ? loop_.memory.layer > 0 : is_new && options_.pretrain_epochs() > 0;
    if (pretrains && !pretrain(*model_, rows, loop_, key(kPretraining))) {
      return false;
    }
    const int64_t steps_before = loop_.memory.steps - (pretrains ? 0 : loop_.memory.done);
    const bool finished = loop_.run(
        {.rows = rows.size(),
         .epochs = epochs,
         .order = loop_.memory.key.fork(kOrder).fork(steps_before),
         .step =
             [&](const Batch& batch) { update(rows.take(batch.numbers), batch.shard, batch.rate); },
         .check = [&] { check_weights(*model_, rate_); },
         .end_epoch =
             [&](Progress&) {
               // The callback may measure the model now, so it is made usable.
               if (options_.on_progress()) {
                 prepare_inference(
                     spread_rows(rows, 2 * std::min(options_.batch_size(), rows.size())));
               }
               return true;
             }});
    finished ? conclude(rows) : model_->eval();
    return finished;
  }

  void step(const at::Tensor& data, double rate_factor) {
    check_at_least("a rate_factor", rate_factor, 0);
    const at::Tensor rows = users_rows(data);
    for (const at::Tensor& batch : rows.split(options_.batch_size())) {
      const Shard shard(options_.group(), batch.size(0));
      update(shard.of(batch), shard,
             rate_factor * rate_ * batch_share(shard.total, rows.size(0), options_.batch_size()));
    }
  }

  void backward(const at::Tensor& batch) {
    const at::Tensor rows = users_rows(batch);
    const Shard shard(options_.group(), rows.size(0));
    learn(shard.of(rows), shard, [](const std::vector<Gradient>& found) {
      for (const auto& [parameter, ascent] : found) {
        at::Tensor& grad = parameter.mutable_grad();
        grad = grad.defined() ? grad.sub_(ascent) : -ascent;
      }
    });
  }

  void finish(const Rows& rows) {
    check_data(rows);
    start(rows);
    conclude(rows);
  }

 private:
  [[nodiscard]] RandomKey key(Purpose purpose) const {
    return loop_.memory.key.fork(purpose).fork(loop_.memory.steps);
  }

  void check_data(const Rows& rows) const {
    TORCH_CHECK(rows.size() > 0, "there are no rows to train on");
    check_rows(model_->options, rows);
  }

  // The rows of a step in the user's own loop, which the first such step also starts.
  at::Tensor users_rows(const at::Tensor& data) {
    at::Tensor rows = as_rows(data.detach(), model_->options.sizes().front());
    TORCH_CHECK(rows.size(0) > 0, "there are no rows to train on");
    // Checking values on another device makes the host wait for it, which a step must not.
    if (rows.is_cpu()) {
      checked_rows(model_->options, rows);
    }
    if (!started_) {
      loop_.synchronize();
      start(rows);
    }
    return rows;
  }

  // Returns whether the model was new. In the user's own loop, the count of `all_rows` is not
  // known.
  bool start(const Rows& rows, const at::Tensor& weights = {}, double all_rows = INFINITY) {
    const bool is_new = !std::exchange(started_, true) && !model_->initialized.item<bool>();
    if (is_new) {
      start_visible_layer(*model_, rows, weights);
    }
    if (!model_->options.groups().empty() && (!groups_ || std::isfinite(all_rows))) {
      groups_.emplace(*model_, all_rows);
    }
    if (is_new) {
      if (groups_) {
        groups_->start_weights();
      }
      start_hidden_layers(*model_, rows, key(kStart));
    }
    return is_new;
  }

  void prepare_inference(const Rows& rows) {
    if (!model_->has_energy()) {
      const int64_t steps = std::max({model_->options.mean_field_steps(),
                                      options_.mean_field_steps().value(), options_.gibbs_steps()});
      store_step_statistics(*model_, rows, options_.batch_size(), steps, key(kPopulation));
    }
    model_->eval();
  }

  void conclude(const Rows& rows) {
    prepare_inference(rows);
    check_weights(*model_, rate_);
    check_reconstruction(*model_, rows, rate_);
  }

  void update(const at::Tensor& rows, const Shard& shard, double rate) {
    learn(rows, shard, [&](const std::vector<Gradient>& found) {
      ascend(*model_, groups_ ? groups_->ascend(found, rate, loop_) : found, rate, loop_);
    });
  }

  template <typename Use>
  void learn(const at::Tensor& rows, const Shard& shard, const Use& use_gradients) {
    model_->train();
    const engine::Machine machine = fold(*model_);
    const Tensors data = infer_with_draws(
        machine, training_input(*model_, rows, shard.key(key(kInput))),
        options_.mean_field_steps().value(), options_.narrow(), shard.key(key(kGaps)));
    const FantasyParticles particles = negative_phase(machine, data, shard, loop_, key(kChains));
    Observations seen =
        observe(*model_, data, shard.total, loop_.memory.steps, shard.key(key(kStatistics)));
    std::vector<Gradient> found =
        shard_gradients(*model_, machine, data, shard.total, particles.layers, particles.total);

    if (const double weight = category_chains_weight(*model_, options_); weight > 0) {
      const Tensors chains = category_chains(machine, model_->options.schema(), data, options_,
                                             shard.key(key(kCategories)));
      const std::vector<Gradient> more =
          shard_gradients(*model_, machine, data, shard.total, chains, shard.total);
      for (size_t index = 0; index < found.size(); ++index) {
        found[index].ascent = found[index].ascent.add(more[index].ascent, weight);
      }
    }

    std::vector<at::Tensor*> parts;
    parts.reserve(found.size());
    for (Gradient& gradient : found) {
      parts.push_back(&gradient.ascent);
    }
    for (Tensors* statistics : {&seen.deviations, &seen.squares, &seen.activities}) {
      for (at::Tensor& part : *statistics) {
        parts.push_back(&part);
      }
    }
    loop_.sum(parts);
    steer_scales(*model_, found);
    use_gradients(found);
    track_statistics(*model_, seen, shard.total);
    ++loop_.memory.steps;
  }

  DBM model_;
  Loop loop_;
  const TrainOptions& options_;
  double rate_;
  bool started_ = false;
  std::optional<GroupAscent> groups_;
};

Trainer::Trainer(DBM model, const TrainOptions& options,
                 const std::optional<at::Generator>& generator)
    : run_(std::make_unique<Run>(std::move(model), options, RandomKey::from(generator))) {}

Trainer::~Trainer() = default;
Trainer::Trainer(Trainer&& other) noexcept = default;
Trainer& Trainer::operator=(Trainer&& other) noexcept = default;

bool Trainer::fit(const Rows& data) {
  const at::NoGradGuard no_grad;
  return run_->fit(data);
}

void Trainer::step(const at::Tensor& data, double rate_factor) {
  const at::NoGradGuard no_grad;
  run_->step(data, rate_factor);
}

void Trainer::backward(const at::Tensor& batch) {
  const at::NoGradGuard no_grad;
  run_->backward(batch);
}

void Trainer::finish(const Rows& data) {
  const at::NoGradGuard no_grad;
  run_->finish(data);
}

}  // namespace bndbm
