#include "src/training/pretraining.h"

#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "src/nn/steady.h"
#include "src/training/statistics.h"

namespace bndbm {
namespace {

// One RBM of the stack, on centered states. A layer that will have two neighbours in the DBM
// gets its one input here twice, so that the weights have the right size when they are joined.
struct Stage {
  engine::UnitsPointer units_below;
  engine::UnitsPointer units_above;
  at::Tensor weight;
  at::Tensor bias_below;
  at::Tensor bias_above;
  at::Tensor mean_below;
  at::Tensor mean_above;
  double upward_copies;
  double downward_copies;

  [[nodiscard]] at::Tensor up(const at::Tensor& below) const {
    const at::Tensor input = ops::product(below, weight, -column_sums(weight, mean_below));
    return units_above->mean(at::add(bias_above, input, upward_copies));
  }

  [[nodiscard]] at::Tensor down(const at::Tensor& above) const {
    const at::Tensor input = ops::product(above, weight.t(), -weight.mv(mean_above));
    return units_below->mean(at::add(bias_below, input, downward_copies));
  }

  // CD-1: the doubled conditionals have no joint distribution for chains to persist in.
  void learn(const at::Tensor& data, const Batch& batch, Loop& loop, RandomKey key) {
    const at::Tensor hidden = up(data);
    const at::Tensor reconstruction =
        units_below->draw_at(down(units_above->draw_at(hidden, key.fork(0))), key.fork(1));
    const at::Tensor share =
        data.new_full({data.size(0)}, 1.0 / static_cast<double>(batch.shard.total));
    const at::Tensor row_weights = at::cat({share, -share});
    const at::Tensor below = at::cat({data, reconstruction});
    auto [pairs, sums_above] = ops::moments(below, at::cat({hidden, up(reconstruction)}),
                                            row_weights, mean_below, mean_above);
    at::Tensor sums_below = column_sums(below, row_weights);
    at::Tensor activity = column_sums(hidden, share);
    loop.sum({&pairs, &sums_above, &sums_below, &activity});

    ops::ascend_(weight, pairs, {}, batch.rate, 0, loop.options().weight_decay());
    bias_above.add_(sums_above, batch.rate);
    bias_below.add_(sums_below, batch.rate);
    const at::Tensor move = 0.01 * (activity - mean_above);
    mean_above += move;
    bias_below.add_(weight.mv(move), downward_copies);
  }
};

// The stage below layer `index`, whose biases live in the loop's memory.
Stage stage_of(DBMImpl& model, size_t index, Loop& loop) {
  const LayerImpl& below = *model.layers[index - 1];
  const LayerImpl& layer = *model.layers[index];
  Stage stage{units_of(below),
              units_of(layer),
              layer.weight,
              loop.kept("pretraining below", below.bias),
              loop.kept("pretraining above", layer.bias),
              below.mean,
              layer.mean,
              index + 1 < model.layers.size() ? 2.0 : 1.0,
              index > 1 ? 2.0 : 1.0};
  if (static_cast<int64_t>(index) > loop.memory.layer) {
    // A normalized layer's first weights are large, as their size does not matter there. Here it
    // does.
    layer.weight.mul_(layer.norm ? 0.05 / std::max(layer.options.weight_std(), 0.05) : 1);
    stage.bias_below.copy_(stage.units_below->signal_for(stage.units_below->inside(below.mean)));
    stage.bias_above.copy_(layer.bias);
  }
  return stage;
}

// Gives each layer the average of its biases in the two RBMs that share it.
void join(DBMImpl& model, const std::vector<Stage>& stages) {
  for (size_t index = 0; index < model.layers.size(); ++index) {
    Tensors biases;
    at::Tensor offsets = at::zeros_like(model.layers[index]->bias);
    if (index > 0) {
      biases.push_back(stages[index - 1].bias_above);
      offsets += column_sums(stages[index - 1].weight, stages[index - 1].mean_below);
    }
    if (index < stages.size()) {
      biases.push_back(stages[index].bias_below);
      offsets += stages[index].weight.mv(stages[index].mean_above);
    }
    const at::Tensor bias = at::stack(biases).mean(0);
    model.layers[index]->bias.copy_(model.is_centered() ? bias : bias - offsets);
  }
}

// Makes a layer's normalization the identity, so that it keeps what was pretrained.
void undo_normalization(LayerImpl& layer) {
  NormalizationImpl& norm = *layer.norm;
  if (norm.scale.requires_grad()) {
    norm.scale.copy_((norm.running_var + norm.options.epsilon()).sqrt());
    norm.shift.copy_(norm.running_mean);
  }
}

}  // namespace

bool pretrain(DBMImpl& model, const Rows& rows, Loop& loop, double rate_share, RandomKey key) {
  std::vector<Stage> stages;
  for (int64_t index = 1; index < std::ssize(model.layers); ++index) {
    Stage stage = stage_of(model, index, loop);
    const RandomKey layer_key = key.fork(index);
    const auto step = [&](const Batch& batch) {
      const auto steady = steady_for(model);
      const RandomKey step_key = batch.shard.key(layer_key).fork(loop.memory.done);
      at::Tensor data = training_input(model, rows.take(batch.numbers), step_key.fork(-1));
      data = with_means(model, data);
      for (int64_t lower = 0; lower < std::ssize(stages); ++lower) {
        data = stages[lower].units_above->draw_at(stages[lower].up(data), step_key.fork(2 + lower));
      }
      stage.learn(data, {batch.numbers, batch.shard, batch.rate * rate_share, batch.share_done},
                  loop, step_key);
    };
    const Phase phase{.rows = rows.size(),
                      .epochs = loop.options().pretrain_epochs(),
                      .order = layer_key.fork(0),
                      .step = step,
                      .pretraining_layer = index};
    if (index >= loop.memory.layer && !loop.run(phase)) {
      return false;
    }
    stages.push_back(stage);
  }
  join(model, stages);
  calibrate(model, rows, key.fork(0), undo_normalization);
  return true;
}

}  // namespace bndbm
