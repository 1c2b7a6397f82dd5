#include <torch/torch.h>

#include "src/directed/description.h"
#include "src/directed/importance.h"
#include "src/directed/sbn/passes.h"
#include "src/nn/input.h"
#include "src/storage/archive.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

// ±1 states as 0/1, [rows, 1, units].
at::Tensor as_bits(const SBNImpl& model, const at::Tensor& states, int64_t width) {
  const at::Tensor rows = as_rows(states.detach(), width).to(model.initialized.options());
  TORCH_CHECK(rows.abs().eq(1).all().item<bool>(),
              "SBN: expected states of -1 and 1; 0/1 data is 2 * data - 1");
  return ((rows + 1) / 2).unsqueeze(1);
}

}  // namespace

SigmoidLayerImpl::SigmoidLayerImpl(const SigmoidLayerOptions& options) : options(options) {
  SigmoidLayerImpl::reset();
}

void SigmoidLayerImpl::reset() {
  TORCH_CHECK(options.inputs() >= 0 && options.units() >= 1,
              "SigmoidLayer: expected 0 or more inputs and 1 or more units, got ", options.inputs(),
              " and ", options.units());
  if (options.inputs() > 0) {
    // The log-odds then start with a standard deviation of about 1.
    weight = register_parameter("weight", torch::randn({options.inputs(), options.units()}) /
                                              (2 * std::sqrt(options.inputs())));
  }
  if (options.bias()) {
    bias = register_parameter("bias", torch::zeros({options.units()}));
  }
}

void SigmoidLayerImpl::pretty_print(std::ostream& stream) const {
  stream << "bndbm::SigmoidLayer(inputs=" << options.inputs() << ", units=" << options.units()
         << ", bias=" << (options.bias() ? "true" : "false") << ")";
}

at::Tensor SigmoidLayerImpl::forward(const at::Tensor& input) {
  const at::Tensor rows = as_rows(input, options.inputs());
  const at::Tensor sum =
      weight.defined() ? rows.mm(weight) : rows.new_zeros({rows.size(0), options.units()});
  return bias.defined() ? sum + bias : sum;
}

SBNImpl::SBNImpl(SBNOptions options) : options(std::move(options)) { SBNImpl::reset(); }

void SBNImpl::reset() {
  const std::vector<int64_t>& sizes = options.sizes();
  TORCH_CHECK(!sizes.empty() && (sizes.size() > 1 || options.inputs() > 0 || options.bias()),
              "SBN: expected at least one layer with a weight or a bias");
  check_schema("SBN", options.input_schema(), options.inputs());
  check_schema("SBN", options.output_schema(), sizes.back());
  const auto add = [this](std::vector<SigmoidLayer>& list, const char* name,
                          const SigmoidLayerOptions& layer) {
    list.emplace_back(register_module(c10::str(name, list.size() + 1), SigmoidLayer(layer)));
  };
  layers.clear();
  recognition.clear();
  for (size_t index = 0; index < sizes.size(); ++index) {
    add(layers, "layer",
        SigmoidLayerOptions(index == 0 ? options.inputs() : sizes[index - 1], sizes[index])
            .bias(options.bias()));
  }
  for (size_t index = sizes.size() - 1; index > 0 && is_generative(); --index) {
    add(recognition, "recognition",
        SigmoidLayerOptions(sizes[index], sizes[index - 1]).bias(options.bias()));
  }
  initialized = register_buffer("initialized", torch::zeros({}));
}

void SBNImpl::pretty_print(std::ostream& stream) const {
  stream << "bndbm::SBN(inputs=" << options.inputs()
         << ", sizes=" << at::IntArrayRef(options.sizes()) << ")";
}

void SBNImpl::save(torch::serialize::OutputArchive& archive) const {
  Module::save(archive);
  write_description(archive, describe(*this));
}

void SBNImpl::load(torch::serialize::InputArchive& archive) {
  check_description(archive, describe(*this));
  Module::load(archive);
}

Tensors checked::activities(const SBNImpl& model, const at::Tensor& rows) {
  const FoldedSbn folded(model);
  return map_rows(rows, [&](const at::Tensor& some) {
    at::Tensor values = inference_input(some, model.initialized, model.options.binarize());
    const Tensors found =
        c10::fmap(model.is_generative() ? folded.up : folded.down, [&](const FoldedLayer& layer) {
          return values = layer.odds(values.unsqueeze(1)).squeeze(1).sigmoid();
        });
    return found.empty() ? Tensors{values} : found;
  });
}

Tensors SBNImpl::activities(const at::Tensor& rows) const {
  return checked::activities(*this, checked_rows(rows, width()));
}

at::Tensor SBNImpl::forward(const at::Tensor& rows) { return activities(rows).back(); }

at::Tensor SBNImpl::sample(int64_t count, const std::optional<at::Generator>& generator) const {
  TORCH_CHECK(is_generative(), "SBN::sample: a conditional network needs rows of inputs");
  TORCH_CHECK(count >= 1, "SBN::sample: expected a count of 1 or more, got ", count);
  return sample(initialized.new_empty({count, 0}), generator);
}

at::Tensor SBNImpl::sample(const at::Tensor& inputs,
                           const std::optional<at::Generator>& generator) const {
  const FoldedSbn folded(*this);
  return map_rows(sbn_rows(*this, inputs, options.inputs()), [&](const at::Tensor& some) {
    return Tensors{draw_path(folded.down, some.unsqueeze(1), 1, RandomKey::from(generator))
                       .back()
                       .to.squeeze(1)};
  })[0];
}

Tensors SBNImpl::sample_states(const at::Tensor& first,
                               const std::optional<at::Generator>& generator) const {
  const FoldedSbn folded(*this);
  const at::Tensor start = as_bits(*this, first, options.inputs());
  return c10::fmap(states_of(start, draw_path(folded.down, start, 1, RandomKey::from(generator))),
                   [](const at::Tensor& bits) { return 2 * bits.squeeze(1) - 1; });
}

at::Tensor SBNImpl::log_joint(const Tensors& states) const {
  const FullPrecision precision;
  TORCH_CHECK(states.size() == layers.size() + 1,
              "SBN::log_joint: expected the states of the inputs and of ", layers.size(),
              " layers, got ", states.size(), " tensors");
  Tensors bits;
  for (const at::Tensor& layer : states) {
    check_pairs(states[0].size(0), layer.size(0));
    bits.push_back(
        as_bits(*this, layer, bits.empty() ? options.inputs() : options.sizes()[bits.size() - 1]));
  }
  const FoldedSbn folded(*this);
  return at::cat(c10::fmap(path_through(folded.down, bits),
                           [](const Transition& step) { return step.log_probability(); }),
                 1)
      .sum(1);
}

Estimate SBNImpl::log_likelihood(const at::Tensor& inputs, const at::Tensor& outputs,
                                 int64_t samples,
                                 const std::optional<at::Generator>& generator) const {
  const FullPrecision precision;
  const at::Tensor first =
      binary_rows(sbn_rows(*this, inputs, options.inputs()), RandomKey::from(generator));
  const at::Tensor last =
      binary_rows(sbn_rows(*this, outputs, options.sizes().back()), RandomKey::from(generator));
  check_pairs(first.size(0), last.size(0));
  const FoldedSbn folded(*this);
  const int64_t seed = RandomKey::from(generator).seed;
  return importance_estimate(last.size(0), samples, [&](int64_t row, int64_t end) {
    return Particles(folded, first.slice(0, row, end), last.slice(0, row, end), samples,
                     {seed, row})
        .log_weights;
  });
}

}  // namespace bndbm
