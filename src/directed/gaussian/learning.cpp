#include <ATen/ATen.h>
#include <bndbm/names.h>

#include "src/directed/description.h"
#include "src/directed/gaussian/estimators.h"
#include "src/directed/watched.h"
#include "src/nn/input.h"
#include "src/training/adam.h"
#include "src/training/divergence.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

constexpr double kGaussianRate = 0.01;
constexpr int64_t kGaussianSamples = 20;
// Before so many steps, even a sound network may still be too narrow for its data.
constexpr int64_t kStepsToSettle = 100;
// Nats for each value that a trained network may lose to a Gaussian that ignores the inputs.
constexpr double kWorstLead = 3;
enum GaussianPurpose : uint8_t { kGaussianOrder, kNoise, kFinalCheck };

Normal column_moments(const Rows& rows) {
  const at::Tensor origin = rows.slice(0, 1).to(at::kDouble);
  at::Tensor sum = at::zeros_like(origin);
  at::Tensor squares = at::zeros_like(origin);
  for_each_slice(rows, 1000, [&](const at::Tensor& slice, int64_t /*first*/) {
    sum += (slice - origin).sum(0);
    squares += (slice - origin).square().sum(0);
  });
  const at::Tensor variance = squares / rows.size() - (sum / rows.size()).square();
  return {origin + sum / rows.size(), at::where(variance > 0, variance, 1)};
}

void standardize(GaussianNetworkImpl& model, const Rows& inputs, const Rows& outputs) {
  for (const auto& [rows, mean, deviation] : {std::tuple(inputs, model.input_mean, model.input_std),
                                              {outputs, model.output_mean, model.output_std}}) {
    const Normal moments = column_moments(rows);
    mean.copy_(moments.mean[0]);
    deviation.copy_(moments.variance[0].sqrt());
  }
  model.initialized.fill_(1);
}

// A network can pass through its rows one by one and shrink its variance around each. So the floor
// is the variance that a linear fit leaves, shared among the rows, or else that of the outputs'
// rounding.
void set_variance_floor(GaussianNetworkImpl& model, const Rows& inputs, const Rows& outputs) {
  constexpr int64_t kRowsFitted = 2000;
  const auto standard = [](const Rows& rows, const at::Tensor& mean, const at::Tensor& deviation) {
    return (spread_rows(rows, kRowsFitted).to(at::kCPU, at::kDouble) - mean.cpu()) /
           deviation.cpu();
  };
  const at::Tensor first = standard(inputs, model.input_mean, model.input_std);
  const at::Tensor last = standard(outputs, model.output_mean, model.output_std);
  const at::Tensor fitted = first.mm(first.t().mm(first).pinverse(1e-10).mm(first.t().mm(last)));
  at::Tensor floor = (last - fitted).square().mean(0) / outputs.size();
  if (last.size(0) > 1) {
    const at::Tensor gaps = std::get<0>(last.sort(0)).diff(1, 0);
    floor =
        floor.maximum(gaps.masked_fill(gaps == 0, INFINITY).amin(0).nan_to_num(0, 0).square() / 12);
  }
  model.least_variance.copy_(floor);
}

// A few held-out rows cannot show that a rare one falls far outside a narrow prediction, so small
// data needs a prior too. This is AdamW's decay, for standardized columns. It caps each weight at
// 1 / decay whatever the data says, so a narrow perceptron gets less, and a linear map none.
double decay_for(int64_t rows, int64_t width) {
  constexpr double kRowsForADecayOfOne = 300;
  constexpr double kWidthForADecayOfOne = 16;
  return std::min({kRowsForADecayOfOne / static_cast<double>(rows),
                   static_cast<double>(width) / kWidthForADecayOfOne, 2.0});
}

// The log of the mean over `samples` of p(outputs | hidden), which bounds the log-likelihood from
// below.
at::Tensor multi_sample_bound(GaussianNetworkImpl& model, const at::Tensor& inputs,
                              const at::Tensor& outputs, int64_t samples, Estimator estimator,
                              RandomKey key) {
  const auto density = [&](const at::Tensor& before) {
    return output_log_density(model, before, outputs);
  };
  return model.layers.size() == 1
             ? density(inputs)
             : chain_expectation(chain_of(model, model.layers.size() - 1), inputs, density, samples,
                                 Average::LogMeanExp, estimator, key);
}

void check_fit(GaussianNetworkImpl& model, const Rows& inputs, const Rows& outputs,
               const Loop& loop) {
  const Normal plain = column_moments(outputs);
  const at::Tensor some = spread_rows(outputs, 100);
  const Estimate found = model.log_likelihood(spread_rows(inputs, 100), some, 100,
                                              generator_for(loop.memory.key.fork(kFinalCheck)));
  const double loss = (log_density(plain, some).cpu() - found.value.cpu()).median().item<double>() /
                      static_cast<double>(some.size(1));
  require_health(loss <= kWorstLead, "the network fits its data far worse than a constant Gaussian",
                 *loop.options().learning_rate());
}

DirectedRun measures_of(GaussianNetworkImpl& model, const Rows& inputs, const Rows& outputs,
                        const Loop& loop, bool is_new) {
  return {[&](const at::Tensor& first, const at::Tensor& last, int64_t samples) {
            return model.log_likelihood(first, last, samples,
                                        generator_for(loop.memory.key.fork(kFinalCheck)));
          },
          [&](const at::Tensor& last) { return log_density(column_moments(outputs), last); },
          [&] {
            if (loop.memory.steps >= kStepsToSettle && model.options) {
              check_fit(model, inputs, outputs, loop);
            }
          },
          is_new};
}

}  // namespace

bool fit(const GaussianNetwork& model, const Rows& inputs, const Rows& outputs,
         const TrainOptions& options, const std::optional<at::Generator>& generator) {
  const FullPrecision precision;
  GaussianNetworkImpl& network = *model.ptr();
  TORCH_CHECK(outputs.size() > 0, "there are no rows to train on");
  TORCH_CHECK(!network.parameters().empty(), "the network has no parameters to train");
  check_pairs(inputs.size(), outputs.size());
  check_rows(inputs, network.options ? network.options->inputs() : inputs.width(),
             ValueRange::finite());
  check_rows(outputs, network.options ? network.options->sizes().back() : outputs.width(),
             ValueRange::finite());
  const int64_t samples = options.samples().value_or(kGaussianSamples);
  check_at_least("samples", samples, 1);

  Loop loop(network, with_defaults(options, kGaussianRate), RandomKey::from(generator));
  const int64_t epochs = planned_epochs(options, outputs.size());
  Json settings = network.options ? describe(network) : Json::object();
  settings.update({{"epochs", epochs},
                   {"samples", samples},
                   {"estimator", name_of(kEstimatorNames, options.estimator())}});
  const bool tunes = decide_directed_tuning(loop, inputs, outputs);
  if (tunes && network.options && !options.has_weight_decay()) {
    const double decay = decay_for(outputs.size(), network.options->width());
    loop.replan(TrainOptions(loop.options()).weight_decay(decay));
  }
  loop.begin(settings, {inputs, outputs});
  Watch watch(network, loop, options, tunes, outputs.size());
  const bool is_new = network.options && !network.initialized.item<bool>();
  if (is_new) {
    standardize(network, inputs, outputs);
  }
  if (is_new && tunes) {
    set_variance_floor(network, inputs, outputs);
  }

  const at::Tensor like = network.parameters().front();
  const auto step = [&](const Batch& batch) {
    const at::AutoGradMode grad_mode(true);
    const auto take = [&](const Rows& rows) {
      return inference_input(rows.take(batch.numbers), like, Binarize::None);
    };
    const RandomKey key = batch.shard.key(loop.memory.key.fork(kNoise).fork(loop.memory.steps));
    const at::Tensor bound =
        multi_sample_bound(network, take(inputs), take(outputs), samples, options.estimator(), key);
    adam_step(loop, ascents_of(bound.sum() / batch.shard.total, network), batch.rate);
  };
  const Phase phase{.rows = outputs.size(),
                    .epochs = epochs,
                    .order = loop.memory.key.fork(kGaussianOrder),
                    .step = step,
                    .check = [&] {
                      check_magnitudes(network.parameters(), INFINITY,
                                       *loop.options().learning_rate());
                    }};
  network.train();
  const bool finished = run_watched(
      watch, phase, measures_of(network, inputs, outputs, loop, is_new), inputs, outputs, options);
  network.eval();
  return finished;
}

}  // namespace bndbm
