#include "torch_ops/learning.h"

#include <bndbm/names.h>
#include <bndbm/training/conv.h>

#include "src/engine/sweep.h"
#include "src/nn/conv/description.h"
#include "src/nn/conv/inference.h"
#include "src/training/conv/whitening.h"
#include "src/training/divergence.h"
#include "src/training/loop.h"
#include "torch_ops/guards.h"

namespace bndbm::conv {
namespace {

constexpr double kFilterRate = 0.02;
constexpr double kFilterDecay = 0.002;
constexpr double kFilterMomentum = 0.9;
// How far the signal of a unit that is never on rises in a step.
constexpr double kSteering = 0.025;
// The joint stage has a share of the steps, the rate and each batch.
constexpr double kJointSteps = 0.05;
constexpr double kJointRate = 0.2;
constexpr int64_t kJointThinning = 20;
constexpr int64_t kJointPlaces = kCell * 8;
constexpr double kTracking = 0.02;
// A new layer learns from filters that are so much shorter than its random ones.
constexpr double kFirstLength = 0.1;

enum ConvPurpose : uint8_t { kImageOrder, kSurveys, kSquares, kStates };

// Contrastive divergence with one step, in which only the hidden states of the data are drawn.
Tensors reconstruction(const engine::Machine& machine, const Tensors& data, RandomKey key) {
  Tensors states = data;
  for (size_t layer = 1; layer < states.size(); ++layer) {
    states[layer] = ops::draw(data[layer], key.fork(static_cast<int64_t>(layer)));
  }
  return engine::Sweep(machine, states, {.order = engine::Order::BottomUp}).mean_field(1).states();
}

// The mean product across the connection above layer `below`, over all places: that of the `data`
// less that of its reconstruction.
at::Tensor pairs_at(const engine::Machine& machine, size_t below, const Tensors& data,
                    const Tensors& again, const Tensors& offsets) {
  const at::Tensor& above = data[below + 1];
  const at::Tensor shares =
      above.new_full({above.size(0)},
                     static_cast<double>(offsets[1].size(0)) / static_cast<double>(above.numel()));
  const auto pairs_of = [&](const Tensors& states) {
    return std::get<0>(machine.connections[below]->moments(states[below], states[below + 1], shares,
                                                           offsets[0], offsets[1]));
  };
  return pairs_of(data).sub_(pairs_of(again));
}

class Learning {
 public:
  Learning(ConvDBMImpl& model, const Images& images, const TrainOptions& options, RandomKey key)
      : model_(model),
        loop_(model, with_defaults(options, kFilterRate).schedule(Schedule::Constant), key),
        schedule_(options.schedule().value_or(Schedule::Linear)),
        decay_(options.has_weight_decay() ? options.weight_decay() : kFilterDecay),
        epochs_(planned_epochs(model.options, options, images.size())),
        crops_(model, images) {
    const int64_t steps = epochs_ * ((images.size() - 1) / options.batch_size() + 1);
    const auto joint = static_cast<int64_t>(kJointSteps * static_cast<double>(steps));
    ends_ = model.hidden.size() == 1 ? std::vector{steps}
                                     : std::vector{(steps - joint + 1) / 2, steps - joint, steps};
  }

  bool run() {
    Json settings = describe(model_);
    settings.update({{"epochs", epochs_},
                     {"schedule", name_of(kScheduleNames, schedule_)},
                     {"weight_decay", decay_}});
    if (!loop_.begin(settings, {crops_.checksums()})) {
      start_stages(0);
    }
    const bool finished =
        loop_.run({.rows = crops_.size(),
                   .epochs = epochs_,
                   .order = loop_.memory.key.fork(kImageOrder),
                   .step = [this](const Batch& batch) { step(batch); },
                   .check =
                       [this] {
                         for (const Layer& layer : model_.hidden) {
                           check_magnitudes({filters_of(*layer).weight}, kLargestWeight,
                                            loop_.options().learning_rate().value());
                         }
                       }});
    model_.eval();
    return finished;
  }

 private:
  // A stage for each layer, and with two a joint one.
  [[nodiscard]] int64_t start_of(size_t stage) const { return stage == 0 ? 0 : ends_[stage - 1]; }

  // Prepares those that start after so many steps.
  void start_stages(int64_t done) {
    const bool is_new = !model_.initialized.item<bool>();
    for (size_t stage = 0; stage < ends_.size(); ++stage) {
      const RandomKey key = loop_.memory.key.fork(kSurveys).fork(static_cast<int64_t>(stage));
      if (start_of(stage) != done) {
        continue;
      }
      if (stage == model_.hidden.size()) {
        start_normalization(model_, crops_, key);
      } else if (is_new) {
        whiten(model_, stage, crops_, key.fork(0));
        model_.hidden[stage]->weight.mul_(ends_[stage] > done ? kFirstLength : 1);
        meet_activity(model_, stage, crops_, key.fork(1));
        model_.initialized.fill_(stage + 1 == model_.hidden.size() ? 1 : 0);
      }
    }
  }

  void step(const Batch& batch) {
    const int64_t done = loop_.memory.done - 1;
    const auto stage = static_cast<size_t>(std::ranges::upper_bound(ends_, done) - ends_.begin());
    const double rate =
        batch.rate *
        rate_factor(schedule_, static_cast<double>(done - start_of(stage)) /
                                   static_cast<double>(ends_[stage] - start_of(stage)));
    stage < model_.hidden.size() ? step_alone(stage, batch.numbers, rate)
                                 : step_jointly(batch.numbers, rate * kJointRate);
    loop_.sum({});
    ++loop_.memory.steps;
    if (done + 1 == ends_[stage]) {
      start_stages(done + 1);
    }
  }

  [[nodiscard]] RandomKey key_for(ConvPurpose purpose) const {
    return loop_.memory.key.fork(purpose).fork(loop_.memory.steps);
  }

  // The layer is an RBM of Gaussian units on single patches.
  void step_alone(size_t layer, const at::Tensor& numbers, double rate) {
    const at::Tensor inputs =
        inputs_of(model_, layer,
                  layer == 0 ? crops_.take(numbers, 1, key_for(kSquares), /*copies=*/2)
                             : crops_.take(numbers, kUpperPlaces, key_for(kSquares)));
    const auto [weight, bias] = filters_of(*model_.hidden[layer]);
    const at::Tensor zeros = inputs.new_zeros({inputs.size(1)});
    engine::Machine machine({{weight}, {zeros, bias}, {zeros, model_.hidden[layer]->mean}});
    machine.units[0] = engine::gaussian();
    const Tensors data = infer(machine, inputs, 1);
    ascend(layer,
           pairs_at(machine, 0, data, reconstruction(machine, data, key_for(kStates)),
                    {zeros, at::zeros_like(bias)}),
           rate);
    steer(layer, data[1]);
  }

  // Statistics and activities are those of the passes that give the model's features. The gradient
  // needs at least two, or the second layer would not speak in the data's side of it.
  void step_jointly(const at::Tensor& numbers, double rate) {
    const at::Tensor states = visible_states(
        model_,
        crops_.take(numbers.slice(0, 0, {}, kJointThinning), kJointPlaces, key_for(kSquares)));
    const engine::Machine machine = machine_for(model_, {states.size(1), states.size(2)});
    const int64_t passes = model_.options.mean_field_steps();
    engine::Sweep sweep(
        machine, {states.flatten(1), machine.means[1].unsqueeze(0), machine.means[2].unsqueeze(0)},
        {{.all_visible = true}, engine::Order::BottomUp});
    const Tensors seen = sweep.mean_field(passes).states();
    const LayerImpl& top = *model_.hidden[1];
    const NormalizationImpl& norm = *top.norm;
    const at::Tensor deviations =
        (sweep.signal(2).view({-1, top.bias.size(0)}) - norm.shift) / norm.gain();
    const Tensors data = sweep.mean_field(passes > 1 ? 0 : 1).states();
    const Tensors again = reconstruction(machine, data, key_for(kStates));

    const at::Tensor upper = pairs_at(machine, 1, data, again, {model_.map_centre, top.mean});
    if (norm.scale.requires_grad()) {
      norm.scale.add_(
          (upper * top.weight).sum(0) * (norm.running_var + norm.options.epsilon()).rsqrt(), rate);
    }
    ascend(1, upper, rate);
    ascend(0,
           pairs_at(machine, 0, data, again,
                    {at::zeros_like(model_.patch_centre), at::zeros_like(model_.map_centre)}),
           rate);
    steer(0, seen[1]);
    steer(1, seen[2], /*is_tracked=*/true);
    const auto [deviation, square] =
        ops::spread(deviations, at::zeros_like(top.bias), deviations.size(0));
    ops::track_(norm.running_mean, norm.running_var, deviation, square, kTracking);
  }

  // The step is that of the folded weight.
  void ascend(size_t layer, const at::Tensor& pairs, double rate) {
    const LayerImpl& own = *model_.hidden[layer];
    if (own.weight.requires_grad()) {
      ops::ascend_(own.weight, own.norm ? pairs / own.norm->gain() : pairs,
                   loop_.kept("velocity", own.weight), rate, kFilterMomentum, decay_);
    }
  }

  // A running mean that is tracked would cancel a change of the bias, so there the shift moves.
  void steer(size_t layer, const at::Tensor& values, bool is_tracked = false) {
    const LayerImpl& own = *model_.hidden[layer];
    const at::Tensor places = values.view({-1, own.bias.size(0)});
    const at::Tensor activity = ops::column_means({places}, places.size(0))[0];
    const double wanted = activity_of(model_.options, layer);
    const at::Tensor move = (wanted - activity) * (kSteering / wanted);
    if (own.bias.requires_grad()) {
      is_tracked ? own.norm->shift.add_(move)
                 : own.bias.add_(own.norm ? move / own.norm->gain() : move);
    }
    own.mean.lerp_(activity, kTracking);
  }

  ConvDBMImpl& model_;
  Loop loop_;
  Schedule schedule_;
  double decay_;
  int64_t epochs_;
  Crops crops_;
  std::vector<int64_t> ends_;
};

}  // namespace
}  // namespace bndbm::conv

namespace bndbm {

int64_t planned_epochs(const ConvOptions& model, const TrainOptions& options, int64_t images) {
  return epochs_for(options, images, 1, kFewestSteps * std::ssize(model.filters()));
}

bool fit(ConvDBM model, const Images& images, const TrainOptions& options,
         const std::optional<at::Generator>& generator) {
  TORCH_CHECK(options.group().size == 1, "a convolutional model trains in one process");
  const PlainMath plain_math;
  return conv::Learning(*model, images, options, RandomKey::from(generator)).run();
}

}  // namespace bndbm
