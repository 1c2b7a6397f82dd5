#include "src/training/ascent.h"

#include "src/nn/layout.h"
#include "src/training/adam.h"
#include "src/training/statistics.h"
#include "torch_ops/learning.h"

namespace bndbm {
namespace {

constexpr double kOrthogonalMomentum = 0.9;
// The size of one weight's direction, whatever the shape of its matrix. Normalization scales the
// weights into its layer down again, so those take larger steps.
constexpr double kNormalizedStep = 0.045;
constexpr double kUnnormalizedStep = 0.012;

// How much more than the gradient the spreading of a layer's signals may count.
constexpr double kSpreading = 2;

// Orthogonalizing costs far more than a gradient, so it is done for several steps at once.
constexpr int64_t kOrthogonalInterval = 10;

// Adam forms clusters too abruptly for a ladder, so there it takes over from plain steps by
// degrees.
constexpr double kStepsBeforeAdam = 300;
constexpr double kPlainOverAdam = 12;

// At the default rate, γ takes about 500 steps to near its target.
constexpr double kScalePull = 0.02;
constexpr double kScaleRate = 0.05;

// Below this root mean square, a normalized unit's weights would drown in ε and cut it off.
// Weights count by the variance of the unit below: else they all gather on one that never changes.
constexpr double kLeastNormalizedWeight = 0.1;

void orthogonal_step(const DBMImpl& model, const at::Tensor& weight, const at::Tensor& direction,
                     double rate, double decay, const Directions* directions) {
  const auto layer = std::ranges::find_if(
      model.layers, [&](const Layer& one) { return one->weight.is_same(weight); });
  const bool normalized = !(*layer)->norm.is_empty();
  const double scale = (normalized ? kNormalizedStep : kUnnormalizedStep) *
                       std::sqrt(std::ranges::max(weight.sizes()));
  at::Tensor step = ops::orthogonalize(direction);
  if (normalized && directions != nullptr) {
    step = step.add(directions->spreading_step(layer - model.layers.begin()), kSpreading);
  }
  ops::ascend_(weight, step * scale, {}, rate, 0, decay);
  if (normalized) {
    const LayerImpl& below = **std::prev(layer);
    const ValueRange range = units_of(below)->poles();
    ops::keep_input_(weight, below.mean, range.least, range.most, kLeastNormalizedWeight);
  }
}

// The slope of the L1 penalty. Adam can afford a strong one, if it spares the units that are still
// weak, which would never grow back from 0, and eases off for the weights that have proved useful.
at::Tensor l1_slope(const at::Tensor& weight, bool is_eased) {
  constexpr double kWeightOfAGrownUnit = 2;
  if (!is_eased) {
    return weight.sign();
  }
  at::Tensor size = weight.abs();
  const at::Tensor growth = size.amax(0).div_(kWeightOfAGrownUnit).clamp_max_(1);
  return weight.sign().mul_(growth).div_(size.add_(1));
}

// The penalties come before all else, so that they mean the same however the step is shaped.
at::Tensor first_step(const DBMImpl& model, const Gradient& gradient, Loop& loop,
                      const Directions* directions) {
  const TrainOptions& options = loop.options();
  const at::Tensor& parameter = gradient.parameter;
  const bool is_weight = parameter.dim() == 2;
  at::Tensor step =
      is_weight ? gradient.ascent.sub(parameter, options.weight_decay()) : gradient.ascent;
  if (is_weight && options.l1() > 0.0) {
    step.sub_(l1_slope(parameter, options.adam() == true), *options.l1());
  }
  if (options.adam() == true) {
    const at::Tensor slope = std::exchange(step, at::zeros_like(parameter));
    adam_update(loop, parameter, step, slope, {.count = loop.memory.steps + 1, .rate = 1});
    if (options.negative_phase() == NegativePhase::Trajectory && directions != nullptr) {
      const double share =
          std::clamp(static_cast<double>(loop.memory.steps) / kStepsBeforeAdam - 1, 0.0, 1.0);
      step = at::lerp(slope * kPlainOverAdam, step, share);
    }
  }
  if (directions == nullptr) {
    return step;
  }
  return is_weight ? directions->damped_columns(directions->damped_rows(step, 1), 0)
                   : directions->damped_rows(step.unsqueeze(0),
                                             parameter.is_same(model.layers[0]->bias) ? 0 : 1)[0];
}

// A rare value of a column lies hundreds of deviations out. A full step towards it would throw the
// column's mean as far the other way, so each column's weights move only so far in a step.
at::Tensor within_reach(const at::Tensor& step, double rate) {
  constexpr double kLongestMove = 0.2;
  const at::Tensor lengths = step.square().sum(1, /*keepdim=*/true).sqrt_();
  return step / lengths.mul_(rate / kLongestMove).clamp_min_(1);
}

bool is_first(const DBMImpl& model, const at::Tensor& parameter) {
  return parameter.is_same(model.layers[1]->weight) || parameter.is_same(model.layers[0]->bias) ||
         parameter.is_same(model.layers[1]->bias);
}

// Updates that wait to be made in one op.
struct Updates {
  void add(const at::Tensor& parameter, const at::Tensor& ascent, double rate, double decay) {
    parameters.push_back(parameter);
    ascents.push_back(ascent);
    rates.push_back(rate);
    decays.push_back(decay);
  }

  Tensors parameters;
  Tensors ascents;
  std::vector<double> rates;
  std::vector<double> decays;
};

}  // namespace

void steer_scales(const DBMImpl& model, const std::vector<Gradient>& gradients) {
  for (int64_t index = 1; index < std::ssize(model.layers); ++index) {
    const Normalization& norm = model.layers[index]->norm;
    for (const auto& [parameter, ascent] : gradients) {
      if (rules_of(model.options).steers_scale && norm && parameter.is_same(norm->scale)) {
        ops::pull_(ascent, parameter, kScaleRate, kScalePull, target_scale(model.options, index));
      }
    }
  }
}

void ascend(const DBMImpl& model, const std::vector<Gradient>& gradients, Rates rates, Loop& loop,
            const Directions* directions) {
  const TrainOptions& options = loop.options();
  const bool shapes_first = directions != nullptr || options.adam() == true || options.l1() > 0.0;
  Updates waiting;
  const auto follow = [&](const at::Tensor& parameter, const at::Tensor& ascent, double rate,
                          double decay) {
    options.momentum() > 0 ? ops::ascend_(parameter, ascent, loop.kept("velocity", parameter), rate,
                                          options.momentum(), decay)
                           : waiting.add(parameter, ascent, rate, decay);
  };
  for (const Gradient& gradient : gradients) {
    const auto& [parameter, ascent] = gradient;
    const bool is_weight = parameter.dim() == 2;
    const double decay = is_weight ? options.weight_decay() : 0;
    if (is_first(model, parameter)) {
      const at::Tensor step = shapes_first ? first_step(model, gradient, loop, directions) : ascent;
      const bool is_held = is_weight && directions != nullptr && model.layers[0]->standard;
      follow(parameter, is_held ? within_reach(step, rates.first) : step, rates.first,
             shapes_first ? 0 : decay);
    } else if (!is_weight || options.orthogonalize() != true) {
      follow(parameter, ascent, rates.upper, decay);
    } else if ((loop.memory.steps + 1) % kOrthogonalInterval != 0) {
      waiting.add(loop.kept("velocity", parameter), ascent, 1 - kOrthogonalMomentum, 1);
    } else {
      const at::Tensor average = loop.kept("velocity", parameter);
      ops::ascend_(average, ascent, {}, 1 - kOrthogonalMomentum, 0, 1);
      orthogonal_step(model, parameter, average, rates.upper * kOrthogonalInterval, decay,
                      directions);
    }
  }
  ops::ascend_all_(waiting.parameters, waiting.ascents, waiting.rates, waiting.decays);
}

}  // namespace bndbm
