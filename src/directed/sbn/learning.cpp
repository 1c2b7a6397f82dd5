// Reweighted wake-sleep (Bornschein and Bengio, 2015), and its conditional form, in which the
// network is its own proposal (Tang and Salakhutdinov, 2013).
#include <ATen/ATen.h>

#include "src/directed/description.h"
#include "src/directed/sbn/passes.h"
#include "src/directed/watched.h"
#include "src/engine/gaps.h"
#include "src/nn/input.h"
#include "src/training/adam.h"
#include "src/training/divergence.h"
#include "src/training/statistics.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

constexpr double kSbnRate = 0.003;
constexpr int64_t kGenerativeSamples = 5;
constexpr int64_t kConditionalSamples = 20;
enum SbnPurpose : uint8_t { kSbnOrder, kSbnInputs, kSbnOutputs, kWake, kSleep };

class GradientSum {
 public:
  // Adds the gradient of the step's log-probability, summed with `weights` [rows, samples].
  void add(const Transition& step, const at::Tensor& weights) {
    const SigmoidLayerImpl& layer = *step.layer->layer;
    const bool is_shared = step.odds.size(1) == 1;
    at::Tensor errors = step.odds.sigmoid();
    if (is_shared) {
      const at::Tensor to = step.to.expand({-1, weights.size(1), -1});
      errors = weights.unsqueeze(1).bmm(to) - errors * weights.sum(1).view({-1, 1, 1});
    } else {
      at::sub_out(errors, step.to, errors);
    }
    errors = errors.flatten(0, 1);
    // The log-odds are 4 (s - 1/2) @ W + 2 b.
    const at::Tensor row_weights =
        is_shared ? errors.new_full({errors.size(0)}, 4) : 4 * weights.flatten();
    if (!layer.weight.defined()) {
      add(layer.bias, row_weights.matmul(errors) / 2);
      return;
    }
    const auto [outer, sum] = ops::moments(step.from.flatten(0, 1), errors, row_weights,
                                           errors.new_full({layer.options.inputs()}, 0.5),
                                           errors.new_zeros({layer.options.units()}));
    add(layer.weight, outer);
    add(layer.bias, sum / 2);
  }

  at::Tensor* find(const at::Tensor& parameter) {
    const auto found = std::ranges::find_if(
        all, [&](const Gradient& one) { return one.parameter.is_same(parameter); });
    return found == all.end() ? nullptr : &found->ascent;
  }

  std::vector<Gradient> all;

 private:
  void add(const at::Tensor& parameter, const at::Tensor& ascent) {
    if (at::Tensor* known = find(parameter)) {
      *known += ascent;
    } else if (parameter.defined() && parameter.requires_grad()) {
      all.push_back({parameter, ascent});
    }
  }
};

// These rows' part of the mean gradient over the `shard`'s whole batch.
GradientSum sbn_gradients(const SBNImpl& model, const at::Tensor& inputs, const at::Tensor& outputs,
                          int64_t samples, const Shard& shard, RandomKey key) {
  const auto binary = [&](const at::Tensor& rows, SbnPurpose purpose) {
    const at::Tensor values = inference_input(rows, model.initialized, model.options.binarize());
    return model.options.binarize() == Binarize::Sample
               ? binary_rows(values, shard.key(key.fork(purpose)))
               : values;
  };
  const at::Tensor first = binary(inputs, kSbnInputs);
  const FoldedSbn folded(model);
  const Particles particles(folded, first, binary(outputs, kSbnOutputs), samples,
                            shard.key(key.fork(kWake)));
  const at::Tensor weights = (particles.log_weights.softmax(1) / shard.total).to(first.dtype());
  // A draw's own log-probability has a gradient of mean 0, so taking off the mean weight removes
  // only noise.
  const at::Tensor excess = weights - 1.0 / static_cast<double>(samples * shard.total);

  GradientSum sum;
  for (const Transition& step : particles.network) {
    const bool was_drawn = folded.up.empty() && &step != &particles.network.back();
    sum.add(step, was_drawn ? excess : weights);
  }
  for (const Transition& step : particles.recognition) {
    sum.add(step, excess);
  }
  if (!folded.up.empty()) {
    const at::Tensor start = first.unsqueeze(1);
    const Tensors sleep_states =
        states_of(start, draw_path(folded.down, start, 1, shard.key(key.fork(kSleep))));
    for (const Transition& step :
         path_through(folded.up, {sleep_states.rbegin(), sleep_states.rend()})) {
      sum.add(step, first.new_full({first.size(0), 1}, 1.0 / shard.total));
    }
  }
  return sum;
}

// Adam on the layer that reads the data, as if its inputs were less their `mean`. Otherwise each
// input that is nearly always -1 acts as one more bias, and together they overshoot.
void centered_step(Loop& loop, GradientSum sum, const SigmoidLayerImpl& layer,
                   const at::Tensor& mean, double rate) {
  at::Tensor* of_weight = sum.find(layer.weight);
  const at::Tensor* of_bias = sum.find(layer.bias);
  if (of_weight == nullptr || of_bias == nullptr) {
    adam_step(loop, sum.all, rate);
    return;
  }
  of_weight->addr_(mean, *of_bias, /*beta=*/1, /*alpha=*/-1);
  const at::Tensor before = mean.matmul(layer.weight);
  adam_step(loop, sum.all, rate);
  layer.bias.add_(before - mean.matmul(layer.weight));
}

// A healthy bias may be large: it cancels the weights of all inputs that are nearly always -1.
void check_sbn_weights(const SBNImpl& model, double rate) {
  for (const at::Tensor& parameter : model.parameters()) {
    check_magnitudes({parameter}, parameter.dim() > 1 ? kLargestWeight : INFINITY, rate);
  }
}

void check_sbn_fit(SBNImpl& model, const Rows& inputs, const Rows& outputs, const Loop& loop) {
  const Estimate fit = model.log_likelihood(spread_rows(inputs, 100), spread_rows(outputs, 100), 10,
                                            generator_for(loop.memory.key));
  const double loss = -fit.value.mean().item<double>() / static_cast<double>(outputs.width());
  require_health(loss <= kWorstCrossEntropy,
                 c10::str("the data is given a loss of ", loss, " nats a value"),
                 *loop.options().learning_rate());
}

void check_samples(const SBNImpl& model, int64_t samples) {
  check_at_least("samples", samples, model.is_generative() || model.layers.size() == 1 ? 1 : 2);
}

}  // namespace

std::vector<Gradient> gradients(const SBN& model, const at::Tensor& inputs,
                                const at::Tensor& outputs, int64_t samples,
                                const std::optional<at::Generator>& generator) {
  const PlainMath plain_math;
  check_samples(*model, samples);
  const at::Tensor last = checked_rows(outputs, model->options.sizes().back());
  const at::Tensor first = checked_rows(inputs, model->options.inputs());
  check_pairs(first.size(0), last.size(0));
  TORCH_CHECK(last.size(0) > 0, "there are no rows to train on");
  return sbn_gradients(*model, first, last, samples, Shard({}, last.size(0)),
                       RandomKey::from(generator))
      .all;
}

bool fit(const SBN& model, const Rows& data, const TrainOptions& options,
         const std::optional<at::Generator>& generator) {
  TORCH_CHECK(model->is_generative(), "fit: a conditional network needs inputs and outputs");
  return fit(model, at::empty({data.size(), 0}), data, options, generator);
}

bool fit(const SBN& model, const Rows& inputs, const Rows& outputs, const TrainOptions& options,
         const std::optional<at::Generator>& generator) {
  const PlainMath plain_math;
  SBNImpl& network = *model.ptr();
  const bool generates = network.is_generative();
  TORCH_CHECK(outputs.size() > 0, "there are no rows to train on");
  check_pairs(inputs.size(), outputs.size());
  check_rows(inputs, network.options.inputs());
  check_rows(outputs, network.options.sizes().back());
  const int64_t samples =
      options.samples().value_or(generates ? kGenerativeSamples : kConditionalSamples);
  check_samples(network, samples);

  Loop loop(network, with_defaults(options, kSbnRate), RandomKey::from(generator));
  const int64_t epochs = planned_epochs(options, outputs.size());
  Json settings = describe(network);
  settings.update({{"epochs", epochs}, {"samples", samples}});
  const bool tunes = decide_directed_tuning(loop, inputs, outputs);
  loop.begin(settings, generates ? std::vector{outputs} : std::vector{inputs, outputs});
  Watch watch(network, loop, options, tunes, outputs.size());
  const bool is_new = !network.initialized.item<bool>();

  const auto means = [&](const Rows& rows) {
    return data_means(rows, network.initialized, network.options.binarize(), *engine::bernoulli(),
                      watch.row_weights());
  };
  if (is_new && network.options.bias()) {
    network.layers.back()->bias.copy_(means(outputs).logit() / 2);
  }
  network.initialized.fill_(1);
  const SigmoidLayerImpl& reader =
      *(network.recognition.empty() ? network.layers : network.recognition).front();
  const at::Tensor mean = 2 * means(generates ? outputs : inputs) - 1;
  const Phase phase{.rows = outputs.size(),
                    .epochs = epochs,
                    .order = loop.memory.key.fork(kSbnOrder),
                    .step =
                        [&](const Batch& batch) {
                          const RandomKey key = loop.memory.key.fork(kWake).fork(loop.memory.steps);
                          centered_step(
                              loop,
                              sbn_gradients(network, inputs.take(batch.numbers),
                                            outputs.take(batch.numbers), samples, batch.shard, key),
                              reader, mean, batch.rate);
                        },
                    .check = [&] { check_sbn_weights(network, *loop.options().learning_rate()); }};
  const DirectedRun run{[&](const at::Tensor& first, const at::Tensor& last, int64_t count) {
                          return network.log_likelihood(first, last, count,
                                                        generator_for(loop.memory.key));
                        },
                        [&](const at::Tensor& last) {
                          return engine::independent_log_probability(
                              *engine::bernoulli(), means(outputs),
                              binary_rows(sbn_rows(network, last, last.size(1)), loop.memory.key));
                        },
                        [&] { check_sbn_fit(network, inputs, outputs, loop); }, is_new};
  const bool finished = run_watched(watch, phase, run, inputs, outputs, options);
  network.eval();
  return finished;
}

}  // namespace bndbm
