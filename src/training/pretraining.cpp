#include "src/training/pretraining.h"

#include "src/nn/rows.h"
#include "src/training/epochs.h"
#include "src/training/statistics.h"

namespace bndbm {
namespace {

// One RBM of the stack, on centered states. A layer that will have two neighbours in the DBM
// gets its one input here twice, so that the weights have the right size when they are joined.
struct Stage {
  at::Tensor weight;
  at::Tensor bias_below;
  at::Tensor bias_above;
  at::Tensor mean_below;
  at::Tensor mean_above;
  double upward_copies;
  double downward_copies;

  [[nodiscard]] at::Tensor up(const at::Tensor& below) const {
    const at::Tensor input = ops::product(below, weight, -column_sums(weight, mean_below));
    return at::add(bias_above, input, upward_copies).sigmoid_();
  }

  [[nodiscard]] at::Tensor down(const at::Tensor& above) const {
    const at::Tensor input = ops::product(above, weight.t(), -weight.mv(mean_above));
    return at::add(bias_below, input, downward_copies).sigmoid_();
  }

  // CD-1: the doubled conditionals have no joint distribution for chains to persist in.
  void learn(const at::Tensor& data, double rate, double decay, RandomKey key) {
    const at::Tensor hidden = up(data);
    const at::Tensor dream = ops::draw(down(ops::draw(hidden, key.fork(0))), key.fork(1));
    const at::Tensor share = data.new_full({data.size(0)}, 1.0 / static_cast<double>(data.size(0)));
    const at::Tensor row_weights = at::cat({share, -share});
    const at::Tensor below = at::cat({data, dream});
    const auto [pairs, units] =
        ops::moments(below, at::cat({hidden, up(dream)}), row_weights, mean_below, mean_above);
    ops::ascend_(weight, pairs, {}, rate, 0, decay);
    bias_above.add_(units, rate);
    bias_below.add_(column_sums(below, row_weights), rate);

    const at::Tensor move = 0.01 * (column_sums(hidden, share) - mean_above);
    mean_above += move;
    bias_below.add_(weight.mv(move), downward_copies);
  }
};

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

void pretrain(DBMImpl& model, const at::Tensor& rows, const TrainOptions& options, RandomKey key) {
  const EpochPlan plan{options.pretrain_epochs(), options.batch_size(),
                       options.learning_rate().value(), options.schedule().value()};
  std::vector<Stage> stages;
  for (size_t index = 1; index < model.layers.size(); ++index) {
    const LayerImpl& below = *model.layers[index - 1];
    const LayerImpl& layer = *model.layers[index];
    // A normalized layer's first weights are large, as their size does not matter there. Here it
    // does.
    layer.weight.mul_(layer.norm ? 0.05 / std::max(layer.options.weight_std(), 0.05) : 1);
    Stage stage{layer.weight,         below.mean.logit(1e-3),
                layer.bias.clone(),   below.mean,
                layer.mean,           index + 1 < model.layers.size() ? 2.0 : 1.0,
                index > 1 ? 2.0 : 1.0};
    const RandomKey layer_key = key.fork(static_cast<int64_t>(index));
    for_each_batch(rows, plan, layer_key.fork(0), [&](const at::Tensor& batch, Progress progress) {
      const RandomKey step_key = layer_key.fork(progress.step);
      at::Tensor data = training_input(model, rows.index_select(0, batch), step_key.fork(-1));
      for (size_t lower = 0; lower < stages.size(); ++lower) {
        data = ops::draw(stages[lower].up(data), step_key.fork(2 + static_cast<int64_t>(lower)));
      }
      stage.learn(data, progress.learning_rate * batch_share(batch, rows, plan.batch_size),
                  options.weight_decay(), step_key);
      progress.pretraining_layer = static_cast<int64_t>(index);
      if (options.on_progress()) {
        options.on_progress()(progress);
      }
    });
    stages.push_back(stage);
  }
  join(model, stages);
  calibrate(model, rows, key.fork(0), undo_normalization);
}

}  // namespace bndbm
