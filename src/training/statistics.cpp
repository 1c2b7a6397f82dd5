#include "src/training/statistics.h"

#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "src/training/loop.h"
#include "src/training/noise.h"

namespace bndbm {
namespace {

constexpr double kSignalMomentum = 0.1;
// Activities move slowly, and moving them takes a pass over the weights, so few steps do it.
constexpr int64_t kActivityInterval = 5;
constexpr double kActivityMomentum = 0.05;
// A batch with fewer rows moves the statistics less, in proportion.
constexpr double kRowsForFullMomentum = 25;
constexpr int64_t kCalibrationRows = 1000;
constexpr int kSettlingRounds = 3;

at::Tensor column_means(const at::Tensor& states) {
  return ops::column_means(states, states.size(0))[0];
}

// The part of the signal t that comes from the bias and from `below`.
at::Tensor upward_signal(const DBMImpl& model, size_t index, const at::Tensor& below,
                         const at::Tensor& gain_below) {
  const LayerImpl& layer = *model.layers[index];
  const at::Tensor offset = model.is_centered() ? model.layers[index - 1]->mean : at::Tensor();
  return ops::centered_product(below, layer.weight, layer.bias, if_defined(offset),
                               if_defined(gain_below));
}

// The variance of sampled states cannot vanish as that of probabilities can. The whole signal is
// that of Appendix C.
at::Tensor tracked_signal(const DBMImpl& model, size_t index, const Tensors& values,
                          const Tensors& gain, RandomKey key) {
  if (rules_of(model.options).statistics == Statistics::SampledInput) {
    const at::Tensor states = units_of(*model.layers[index - 1])->draw_at(values[index - 1], key);
    return upward_signal(model, index, states, gain[index - 1]);
  }
  at::Tensor signal = upward_signal(model, index, values[index - 1], gain[index - 1]);
  if (index + 1 < values.size()) {
    signal += ops::product(scaled(values[index + 1], gain[index + 1]),
                           model.layers[index + 1]->weight.t());
  }
  return signal;
}

// A centered model's biases take up the move of its offsets, so its distribution stays the same.
void track_activities(DBMImpl& model, const Tensors& activities, double momentum) {
  const Tensors gain = gains(model);
  at::Tensor move_below;
  for (size_t index = 0; index < activities.size(); ++index) {
    LayerImpl& layer = *model.layers[index];
    // The means of softmax groups stay those of the data: a few batches would miss their rare
    // states.
    const at::Tensor move =
        (activities[index] - layer.mean).mul_(layer.options.groups().empty() ? momentum : 0);
    layer.mean += move;
    const at::Tensor move_above = scaled(move, gain[index]);
    if (index > 0 && model.is_centered()) {
      const auto [to_below, to_above] = ops::margins(layer.weight, move_below, move_above);
      model.layers[index - 1]->bias += to_below;
      layer.bias += to_above;
    }
    move_below = move_above;
  }
}

}  // namespace

at::Tensor column_sums(const at::Tensor& states, const at::Tensor& row_weights) {
  return std::get<1>(ops::margins(states, row_weights, states.new_zeros({states.size(1)})));
}

at::Tensor data_means(const Rows& rows, const at::Tensor& like, Binarize binarize,
                      const engine::Units& units, const at::Tensor& weights) {
  const at::Tensor shares = weights.defined() ? (weights / weights.mean(at::kDouble)).to(like)
                                              : like.new_ones({1}).expand(rows.size());
  // One row of undecided units is added, as in Jeffreys' prior.
  at::Tensor sums = units.mean(at::zeros({rows.width()}, like.options().dtype(at::kDouble)));
  at::Tensor counts = at::ones_like(sums);
  for_each_slice(rows, kCalibrationRows, [&](const at::Tensor& part, int64_t first) {
    const at::Tensor input = inference_input(part, like, binarize);
    const at::Tensor own = shares.narrow(0, first, part.size(0));
    const at::Tensor found = column_sums(input, own);
    const bool is_whole = !found.isnan().any().item<bool>();
    sums += is_whole ? found : column_sums(input.nan_to_num(), own);
    counts += is_whole ? own.sum() : column_sums(input.eq(input).to(like), own);
  });
  return units.inside(sums / counts).to(like.dtype());
}

void start_visible_layer(DBMImpl& model, const Rows& rows, const at::Tensor& weights) {
  LayerImpl& visible = *model.layers[0];
  if (visible.standard) {
    start_standardization(*visible.standard, rows, weights, !model.options.image_shape().empty());
    return;
  }
  visible.mean.copy_(
      data_means(rows, visible.mean, model.options.binarize(), *units_of(visible), weights));
  if (rules_of(model.options).visible_bias_from_data) {
    visible.bias.copy_(units_of(visible)->signal_for(visible.mean));
  }
}

void start_hidden_layers(DBMImpl& model, const Rows& rows, RandomKey key) {
  calibrate(model, rows, key);
  // The offsets must be the true activities, or random weights would skew the first distribution.
  for (int round = 0; round < kSettlingRounds && model.is_centered(); ++round) {
    const Tensors values =
        infer(fold(model), inference_input(model, spread_rows(rows, kCalibrationRows)),
              model.options.mean_field_steps());
    for (size_t index = 1; index < values.size(); ++index) {
      model.layers[index]->mean.copy_(column_means(values[index]));
    }
    calibrate(model, rows, key);
  }
  model.initialized.fill_(1);
}

void calibrate(DBMImpl& model, const Rows& rows, RandomKey key,
               const std::function<void(LayerImpl&)>& after_layer) {
  if (!model.has_energy()) {
    store_step_statistics(model, spread_rows(rows, kCalibrationRows), kCalibrationRows,
                          model.options.mean_field_steps(), key);
    return;
  }
  // A small data set is drawn several times, so that even one row gives the signals some variance.
  const at::Tensor some =
      with_means(model, inference_input(model, spread_rows(rows, kCalibrationRows)));
  at::Tensor below = some.repeat({std::max<int64_t>(kCalibrationRows / some.size(0), 1), 1});
  for (size_t index = 1; index < model.layers.size(); ++index) {
    LayerImpl& layer = *model.layers[index];
    const at::Tensor states =
        units_of(*model.layers[index - 1])->draw_at(below, key.fork(static_cast<int64_t>(index)));
    at::Tensor signal = upward_signal(model, index, states, gains(model)[index - 1]);
    if (layer.norm) {
      layer.norm->running_mean.copy_(column_means(signal));
      layer.norm->running_var.copy_(column_means((signal - layer.norm->running_mean).square()));
      if (after_layer) {
        after_layer(layer);
      }
      signal = layer.norm->forward(signal);
    }
    below = units_of(layer)->mean(signal);
  }
}

Observations observe(const DBMImpl& model, const Tensors& gain, const Tensors& values, int64_t rows,
                     int64_t step, RandomKey key) {
  Observations seen;
  if (!model.has_energy()) {
    return seen;
  }
  for (size_t index = 0; index < values.size(); ++index) {
    if (const Normalization& norm = model.layers[index]->norm) {
      const auto [deviation, square] = ops::spread(
          tracked_signal(model, index, values, gain, key.fork(static_cast<int64_t>(index))),
          norm->running_mean, rows);
      seen.deviations.push_back(deviation);
      seen.squares.push_back(square);
    }
  }
  if (step % kActivityInterval == 0) {
    seen.activities = ops::column_means(values, rows);
  }
  return seen;
}

void track_statistics(DBMImpl& model, const Observations& seen, int64_t rows, double pace) {
  if (!model.has_energy()) {
    return;
  }
  const double share = pace * std::min(static_cast<double>(rows) / kRowsForFullMomentum, 1.0);
  size_t next = 0;
  for (Layer& layer : model.layers) {
    if (layer->norm) {
      ops::track_(layer->norm->running_mean, layer->norm->running_var, seen.deviations[next],
                  seen.squares[next], share * kSignalMomentum);
      ++next;
    }
  }
  if (!seen.activities.empty()) {
    track_activities(model, seen.activities, share * kActivityMomentum);
  }
}

void store_step_statistics(DBMImpl& model, const Rows& rows, int64_t batch_size, int64_t steps,
                           RandomKey key) {
  Tensors sums;
  Tensors squares;
  for (const Layer& layer : model.layers) {
    sums.push_back(layer->bias.new_zeros({steps, layer->options.units()}));
    squares.push_back(at::zeros_like(sums.back()));
  }
  engine::Machine recording = fold(model);
  recording.normalize = [&](size_t layer, int64_t step, const at::Tensor& signal) {
    const Normalization& norm = model.layers[layer]->norm;
    if (!norm) {
      return signal;
    }
    const at::Tensor mean = column_means(signal);
    const at::Tensor variance = column_means((signal - mean).square());
    sums[layer][step].add_(mean, signal.size(0));
    squares[layer][step].add_(variance, signal.size(0));
    return norm->apply_statistics(signal, mean, variance);
  };

  int64_t batches = 0;
  for (const at::Tensor& batch :
       shuffled(rows.size(), key.fork(-1)).split(std::max<int64_t>(batch_size, 2))) {
    const at::Tensor input = training_input(model, rows.take(batch), key.fork(batches++));
    infer(recording, input, steps);
  }
  // Each batch spends one degree of freedom on its own mean.
  const int64_t freedom = std::max<int64_t>(rows.size() - batches, 1);
  for (size_t layer = 0; layer < model.layers.size(); ++layer) {
    if (const Normalization& norm = model.layers[layer]->norm) {
      norm->running_mean.set_data(sums[layer] / rows.size());
      norm->running_var.set_data(squares[layer] / freedom);
    }
  }
}

}  // namespace bndbm
