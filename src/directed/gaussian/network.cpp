#include <torch/torch.h>

#include "src/directed/gaussian/estimators.h"
#include "src/directed/importance.h"
#include "src/nn/input.h"
#include "src/storage/stored.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

using torch::nn::Sequential;

// Hidden layers start quiet enough to pass on their inputs. The output starts too narrow for the
// data, so that the hidden layers' noise is put to use before one wide Gaussian can cover
// everything.
constexpr double kFirstHiddenLogVariance = -2;
constexpr double kFirstOutputLogVariance = -3;

Sequential perceptron(int64_t inputs, int64_t width, int64_t outputs, double offset = 0) {
  const torch::nn::Linear last(width > 0 ? width : inputs, outputs);
  last->bias.detach().add_(offset);
  return width > 0 ? Sequential(torch::nn::Linear(inputs, width), torch::nn::Tanh(), last)
                   : Sequential(last);
}

Sequential copy_of(const Sequential& module) {
  return std::dynamic_pointer_cast<torch::nn::SequentialImpl>(module->clone());
}

void register_layers(GaussianNetworkImpl& model) {
  TORCH_CHECK(!model.layers.empty(), "GaussianNetwork: expected at least one layer");
  for (size_t index = 0; index < model.layers.size(); ++index) {
    model.register_module(c10::str("layer", index + 1), model.layers[index]);
  }
}

}  // namespace

GaussianLayerImpl::GaussianLayerImpl(Sequential mean, Sequential log_variance)
    : mean(register_module("mean", std::move(mean))),
      log_variance(register_module("log_variance", std::move(log_variance))) {}

// Only `clone` calls this, and its copy needs modules of its own.
void GaussianLayerImpl::reset() {
  mean = register_module("mean", copy_of(mean));
  log_variance = register_module("log_variance", copy_of(log_variance));
}

void GaussianLayerImpl::pretty_print(std::ostream& stream) const {
  stream << "bndbm::GaussianLayer";
}

Normal GaussianLayerImpl::forward(const at::Tensor& input) {
  Normal normal{mean->forward(input), log_variance->forward(input).exp()};
  TORCH_CHECK(normal.mean.dim() == 2 && normal.mean.size(0) == input.size(0) &&
                  normal.mean.sizes() == normal.variance.sizes(),
              "GaussianLayer: expected a mean and a log-variance of one shape [", input.size(0),
              ", units], got ", normal.mean.sizes(), " and ", normal.variance.sizes());
  return normal;
}

GaussianNetworkImpl::GaussianNetworkImpl(GaussianOptions options) : options(std::move(options)) {
  GaussianNetworkImpl::reset();
}

GaussianNetworkImpl::GaussianNetworkImpl(std::vector<GaussianLayer> layers)
    : layers(std::move(layers)) {
  register_layers(*this);
}

void GaussianNetworkImpl::reset() {
  if (!options) {
    for (GaussianLayer& layer : layers) {
      layer = std::dynamic_pointer_cast<GaussianLayerImpl>(layer->clone());
    }
    register_layers(*this);
    return;
  }
  const std::vector<int64_t>& sizes = options->sizes();
  TORCH_CHECK(options->inputs() >= 1 && !sizes.empty() && std::ranges::min(sizes) >= 1 &&
                  options->width() >= 0,
              "GaussianNetwork: expected inputs and sizes above 0 and a width of 0 or more, got ",
              options->inputs(), ", ", at::IntArrayRef(sizes), " and ", options->width());
  check_schema("GaussianNetwork", options->input_schema(), options->inputs());
  check_schema("GaussianNetwork", options->output_schema(), sizes.back());
  layers.clear();
  for (size_t index = 0; index < sizes.size(); ++index) {
    const int64_t inputs = index == 0 ? options->inputs() : sizes[index - 1];
    const Sequential mean = perceptron(inputs, options->width(), sizes[index]);
    layers.emplace_back(mean, perceptron(inputs, options->width(), sizes[index],
                                         index + 1 < sizes.size() ? kFirstHiddenLogVariance
                                                                  : kFirstOutputLogVariance));
  }
  register_layers(*this);
  input_mean = register_buffer("input_mean", torch::zeros({options->inputs()}));
  input_std = register_buffer("input_std", torch::ones({options->inputs()}));
  output_mean = register_buffer("output_mean", torch::zeros({sizes.back()}));
  output_std = register_buffer("output_std", torch::ones({sizes.back()}));
  least_variance = register_buffer(kLeastVarianceName, torch::zeros({sizes.back()}));
  initialized = register_buffer("initialized", torch::zeros({}));
}

// An archive of release 0.1 has no floor on the variance.
void GaussianNetworkImpl::load(torch::serialize::InputArchive& archive) {
  for (auto& buffer : named_buffers(/*recurse=*/false)) {
    if (buffer.key() != kLeastVarianceName) {
      archive.read(buffer.key(), buffer.value(), /*is_buffer=*/true);
    } else if (!archive.try_read(buffer.key(), buffer.value(), /*is_buffer=*/true)) {
      least_variance.zero_();
    }
  }
  for (const auto& child : named_children()) {
    torch::serialize::InputArchive part;
    archive.read(child.key(), part);
    child.value()->load(part);
  }
}

void GaussianNetworkImpl::pretty_print(std::ostream& stream) const {
  stream << "bndbm::GaussianNetwork";
  if (options) {
    stream << "(inputs=" << options->inputs() << ", sizes=" << at::IntArrayRef(options->sizes())
           << ", width=" << options->width() << ")";
  }
}

Normal GaussianNetworkImpl::conditional(size_t index, const at::Tensor& previous) {
  const FullPrecision precision;
  GaussianLayer& layer = layers.at(index);
  if (!options) {
    return layer(previous);
  }
  const at::Tensor input = index == 0 ? (previous - input_mean) / input_std : previous;
  constexpr double kLimit = GaussianOptions::kLogVarianceLimit;
  Normal normal{layer->mean->forward(input),
                layer->log_variance->forward(input).clamp(-kLimit, kLimit).exp()};
  return index + 1 < layers.size()
             ? normal
             : Normal{output_mean + output_std * normal.mean,
                      output_std.square() * (normal.variance + least_variance)};
}

at::Tensor GaussianNetworkImpl::forward(const at::Tensor& inputs) {
  at::Tensor values = gaussian_rows(*this, inputs, /*are_outputs=*/false);
  for (size_t index = 0; index < layers.size(); ++index) {
    values = conditional(index, values).mean;
  }
  return values;
}

at::Tensor GaussianNetworkImpl::sample(const at::Tensor& inputs,
                                       const std::optional<at::Generator>& generator) {
  return sample_states(inputs, generator).back();
}

Tensors GaussianNetworkImpl::sample_states(const at::Tensor& inputs,
                                           const std::optional<at::Generator>& generator) {
  return draw_chain(chain_of(*this, layers.size()),
                    gaussian_rows(*this, inputs, /*are_outputs=*/false), 1,
                    RandomKey::from(generator));
}

at::Tensor GaussianNetworkImpl::log_joint(const Tensors& states) {
  TORCH_CHECK(states.size() == layers.size() + 1,
              "GaussianNetwork::log_joint: expected the states of the inputs and of ",
              layers.size(), " layers, got ", states.size(), " tensors");
  Tensors terms;
  at::Tensor previous = gaussian_rows(*this, states[0], /*are_outputs=*/false);
  for (size_t index = 0; index < layers.size(); ++index) {
    const Normal normal = conditional(index, previous);
    check_pairs(previous.size(0), states[index + 1].size(0));
    previous = as_rows(states[index + 1], normal.mean.size(1)).to(normal.mean.options());
    terms.push_back(log_density(normal, previous));
  }
  return at::stack(terms).sum(0);
}

Estimate GaussianNetworkImpl::log_likelihood(const at::Tensor& inputs, const at::Tensor& outputs,
                                             int64_t samples,
                                             const std::optional<at::Generator>& generator) {
  const PlainMath plain_math;
  const at::Tensor first = gaussian_rows(*this, inputs, /*are_outputs=*/false);
  const at::Tensor last = gaussian_rows(*this, outputs, /*are_outputs=*/true);
  check_pairs(first.size(0), last.size(0));
  const RandomKey key = RandomKey::from(generator);
  return importance_estimate(last.size(0), samples, [&](int64_t row, int64_t end) {
    const at::Tensor before = draw_chain(chain_of(*this, layers.size() - 1),
                                         first.slice(0, row, end), samples, key.fork(row))
                                  .back();
    return output_log_density(*this, before, last.slice(0, row, end))
        .view({end - row, -1})
        .expand({-1, samples});
  });
}

at::Tensor GaussianNetworkImpl::expectation(const RowFunction& f, const at::Tensor& inputs,
                                            int64_t samples, Estimator estimator,
                                            const std::optional<at::Generator>& generator) {
  return chain_expectation(chain_of(*this, layers.size()),
                           gaussian_rows(*this, inputs, /*are_outputs=*/false), f, samples,
                           Average::Mean, estimator, RandomKey::from(generator));
}

Chain chain_of(GaussianNetworkImpl& model, size_t layers) {
  return {layers, [&model](size_t index, const at::Tensor& previous) {
            return model.conditional(index, previous);
          }};
}

at::Tensor output_log_density(GaussianNetworkImpl& model, const at::Tensor& before,
                              const at::Tensor& outputs) {
  const Normal normal = model.conditional(model.layers.size() - 1, before);
  const int64_t samples = before.size(0) / std::max<int64_t>(outputs.size(0), 1);
  return log_density(normal, as_rows(outputs, normal.mean.size(1)).repeat_interleave(samples, 0));
}

at::Tensor gaussian_rows(const GaussianNetworkImpl& model, const at::Tensor& rows,
                         bool are_outputs) {
  const auto& options = model.options;
  const at::Tensor flat = as_rows(rows, !options      ? Rows(rows).width()
                                        : are_outputs ? options->sizes().back()
                                                      : options->inputs());
  check_values(flat.detach(), ValueRange::finite());
  const Tensors parameters = model.parameters();
  return parameters.empty() ? flat : flat.to(parameters[0].device(), parameters[0].scalar_type());
}

}  // namespace bndbm
