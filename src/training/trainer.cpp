#include <bndbm/names.h>
#include <bndbm/training/trainer.h>
#include <c10/util/ScopeExit.h>

#include "src/engine/gaps.h"
#include "src/nn/description.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/late_check.h"
#include "src/nn/layout.h"
#include "src/nn/reservoir.h"
#include "src/nn/steady.h"
#include "src/training/ascent.h"
#include "src/training/divergence.h"
#include "src/training/group_ascent.h"
#include "src/training/noise.h"
#include "src/training/phases.h"
#include "src/training/plan.h"
#include "src/training/pretraining.h"
#include "src/training/shard_gradients.h"
#include "src/training/statistics.h"
#include "src/training/verdict.h"
#include "torch_ops/guards.h"
#include "torch_ops/transfer.h"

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
  kCategories,
  kMeasures
};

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
  if (options.l1()) {
    settings["l1"] = *options.l1();
  }
  if (options.adam()) {
    settings["adam"] = *options.adam();
  }
  return settings;
}

}  // namespace

class Trainer::Run {
 public:
  Run(DBM model, TrainOptions options, RandomKey key)
      : model_(std::move(model)),
        given_(std::move(options)),
        loop_(*model_, with_recipe_defaults(given_, *model_), key),
        options_(loop_.options()),
        trajectory_(*model_, loop_, /*steers=*/!given_.learning_rate()) {}

  bool fit(const Rows& rows) {
    check_data(rows);
    const auto unlock = c10::make_scope_exit([this] { end_fit(); });
    const bool tunes = plan(rows);
    const int64_t epochs = planned_epochs(options_, rows.size());
    const bool resumes = loop_.begin(settings_of(*model_, options_, epochs), {rows});
    Watch watch(*model_, loop_, given_, tunes, rows.size());
    const bool is_new = start(rows, watch.row_weights());
    const bool pretrains =
        resumes ? loop_.memory.layer > 0 : is_new && options_.pretrain_epochs() > 0;
    if (pretrains && !pretrain(*model_, rows, loop_, upper_share(given_, options_, *model_),
                               key(kPretraining))) {
      return false;
    }
    if (tunes && is_damped(*model_)) {
      directions_.emplace(*model_, sent_to(watch.learned(rows), model_->initialized.device()),
                          loop_);
    }
    Examiner examiner(model_, watch, trajectory_, rows, given_, loop_.memory.key.fork(kMeasures));
    const bool finished = watch.run(
        joint_phase(rows, epochs, pretrains),
        {.measure = [&](bool thorough) { return examiner.measure(thorough, key(kMeasures)); },
         .check_at_end = [&] { conclude(rows); },
         .is_new = is_new || pretrains,
         .forget = [this] { trajectory_.forget(); }});
    model_->eval();
    if (finished && epochs == 0) {
      conclude(rows);
    }
    if (finished && watch.owes_verdict()) {
      deliver(examiner.verdict(key(kMeasures).fork(-1)), given_);
    }
    if (finished) {
      leave_reservoir();
    }
    return finished;
  }

  void step(const at::Tensor& data, double rate_factor) {
    check_at_least("a rate_factor", rate_factor, 0);
    const auto steady = steady_for(*model_);
    const at::Tensor rows = users_rows(data);
    for (const at::Tensor& batch : rows.split(options_.batch_size())) {
      const Shard shard(options_.group(), batch.size(0));
      update(shard.of(batch), shard,
             rate_factor * rate() * batch_share(shard.total, rows.size(0), options_.batch_size()));
    }
  }

  void backward(const at::Tensor& batch) {
    const auto steady = steady_for(*model_);
    const at::Tensor rows = users_rows(batch);
    const Shard shard(options_.group(), rows.size(0));
    learn(shard.of(rows), shard, /*tracking=*/1, [](const std::vector<Gradient>& found) {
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
    leave_reservoir();
  }

 private:
  [[nodiscard]] double rate() const { return *options_.learning_rate() * loop_.pace(); }

  // Returns whether the run tunes itself.
  bool plan(const Rows& rows) {
    if (given_.valid()) {
      check_rows(model_->options, *given_.valid());
    }
    const bool tunes = loop_.decide_tuning(rules_of(model_->options).tunes);
    TORCH_CHECK(!tunes || model_->has_energy(), "tuning follows the likelihood, but ", kNoEnergy);
    loop_.replan(tunes ? with_data_defaults(given_, *model_, rows)
                       : with_recipe_defaults(given_, *model_));
    return tunes;
  }

  void end_fit() {
    loop_.end();
    loop_.replan(with_recipe_defaults(given_, *model_));
    loop_.set_pace(1);
    directions_.reset();
  }

  Phase joint_phase(const Rows& rows, int64_t epochs, bool after_pretraining) {
    // Going back parts the two counts, so the memory keeps what they were at the start.
    at::Tensor& before = loop_.memory.tensors["steps before"];
    const int64_t done = after_pretraining ? 0 : loop_.memory.done;
    before = before.defined() && loop_.resumes()
                 ? before
                 : at::scalar_tensor(loop_.memory.steps - done, at::kLong);
    return {.rows = rows.size(),
            .epochs = epochs,
            .order = loop_.memory.key.fork(kOrder).fork(before.item<int64_t>()),
            .step =
                [&](const Batch& batch) {
                  const auto steady = steady_for(*model_);
                  update(rows.take(batch.numbers), batch.shard, batch.rate * warmth(batch),
                         settling(batch));
                },
            .check = [this] { check_weights(*model_, rate()); },
            .end_epoch =
                [&](Progress&) {
                  // The callback may measure the model now, so it is made usable.
                  if (options_.on_progress()) {
                    prepare_inference(
                        spread_rows(rows, 2 * std::min(options_.batch_size(), rows.size())));
                  }
                  return true;
                }};
  }

  void leave_reservoir() {
    if (options_.negative_phase() == NegativePhase::Trajectory) {
      const RandomKey own = key(kMeasures).fork(-2);
      model_->reservoir = trajectory_.reservoir(fold(*model_), own);
    }
  }

  [[nodiscard]] RandomKey key(Purpose purpose) const {
    return loop_.memory.key.fork(purpose).fork(loop_.memory.steps);
  }

  void check_data(const Rows& rows) {
    late_check_.finish();
    TORCH_CHECK(rows.size() > 0, "there are no rows to train on");
    check_rows(model_->options, rows);
  }

  // The rows of a step in the user's own loop, which the first such step also starts.
  at::Tensor users_rows(const at::Tensor& data) {
    at::Tensor rows = as_rows(data.detach(), model_->options.sizes().front());
    TORCH_CHECK(rows.size(0) > 0, "there are no rows to train on");
    // A step must not wait for a GPU, but the start does anyway.
    if (rows.is_cuda() && started_) {
      late_check_.add(model_->options, rows);
    } else {
      checked_rows(model_->options, rows);
    }
    if (!started_) {
      loop_.synchronize();
      start(rows);
    }
    return rows;
  }

  // Returns whether the model was new.
  bool start(const Rows& rows, const at::Tensor& weights = {}) {
    const bool is_new = !std::exchange(started_, true) && !model_->initialized.item<bool>();
    if (is_new) {
      start_visible_layer(*model_, rows, weights);
    }
    if (!model_->options.groups().empty()) {
      groups_.emplace(*model_);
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
    check_weights(*model_, rate());
    check_reconstruction(*model_, rows, rate());
  }

  // At their full rate from the start, Adam and a new ladder would outrun the chains.
  [[nodiscard]] double warmth(const Batch& batch) const {
    constexpr double kWarmingShare = 0.05;
    const bool warms =
        directions_ && !given_.learning_rate() &&
        (options_.adam() == true || options_.negative_phase() == NegativePhase::Trajectory);
    return warms ? std::min(batch.share_done / kWarmingShare, 1.0) : 1;
  }

  // The statistics are part of the energy, so their noise must die down as that of the weights
  // does.
  [[nodiscard]] double settling(const Batch& batch) const {
    const bool settles = directions_ && options_.schedule() != Schedule::Constant;
    return settles ? std::pow(1 - batch.share_done, 2) : 1;
  }

  void update(const at::Tensor& rows, const Shard& shard, double rate, double tracking = 1) {
    learn(rows, shard, tracking, [&](std::vector<Gradient> found) {
      if (directions_) {
        directions_->follow();
      }
      ascend_noise(*model_, found, rate * upper_share(given_, options_, *model_));
      ascend(*model_, groups_ ? groups_->ascend(found, rate, loop_) : found,
             {rate, rate * upper_share(given_, options_, *model_)}, loop_,
             directions_ ? &*directions_ : nullptr);
    });
  }

  template <typename Use>
  void learn(const at::Tensor& rows, const Shard& shard, double tracking,
             const Use& use_gradients) {
    model_->train();
    Tensors gain;
    const engine::Machine machine = fold(*model_, &gain);
    const auto [data, particles] =
        both_phases(machine, training_input(*model_, rows, shard.key(key(kInput))), shard, loop_,
                    trajectory_, {.gaps = key(kGaps), .chains = key(kChains)});
    Observations seen =
        observe(*model_, gain, data, shard.total, loop_.memory.steps, shard.key(key(kStatistics)));
    std::vector<Gradient> found =
        shard_gradients(*model_, machine, gain, data, shard.total, particles.layers,
                        particles.total, options_.narrow());

    if (const double weight = category_chains_weight(*model_, options_); weight > 0) {
      const Tensors chains = category_chains(machine, model_->options.schema(), data, options_,
                                             shard.key(key(kCategories)));
      const std::vector<Gradient> more = shard_gradients(*model_, machine, gain, data, shard.total,
                                                         chains, shard.total, options_.narrow());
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
    track_statistics(*model_, seen, shard.total, tracking);
    ++loop_.memory.steps;
  }

  DBM model_;
  TrainOptions given_;
  Loop loop_;
  const TrainOptions& options_;
  Trajectory trajectory_;
  bool started_ = false;
  LateCheck late_check_;
  std::optional<GroupAscent> groups_;
  std::optional<Directions> directions_;
};

Trainer::Trainer(DBM model, const TrainOptions& options,
                 const std::optional<at::Generator>& generator)
    : run_(std::make_unique<Run>(std::move(model), options, RandomKey::from(generator))) {}

Trainer::~Trainer() = default;
Trainer::Trainer(Trainer&& other) noexcept = default;
Trainer& Trainer::operator=(Trainer&& other) noexcept = default;

bool Trainer::fit(const Rows& data) {
  const PlainMath plain_math;
  return run_->fit(data);
}

void Trainer::step(const at::Tensor& data, double rate_factor) {
  const PlainMath plain_math;
  run_->step(data, rate_factor);
}

void Trainer::backward(const at::Tensor& batch) {
  const PlainMath plain_math;
  run_->backward(batch);
}

void Trainer::finish(const Rows& data) {
  const PlainMath plain_math;
  run_->finish(data);
}

}  // namespace bndbm
