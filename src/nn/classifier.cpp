#include <bndbm/nn/classifier.h>

#include <set>

#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "src/nn/names.h"

namespace bndbm {
namespace {

DBMOptions folded_options(const DBMImpl& source) {
  DBMOptions options = source.options;
  return source.has_energy() ? options.kind(Kind::Plain).normalized(std::nullopt) : options;
}

std::vector<std::string> numbered(int64_t classes) {
  std::vector<std::string> names;
  while (std::ssize(names) < classes) {
    names.push_back(std::to_string(names.size()));
  }
  return names;
}

at::Tensor differentiable_input(const ClassifierImpl& model, const at::Tensor& visible) {
  const DBMOptions& body = model.options.body();
  const at::Tensor& like = model.head->weight;
  at::Tensor input =
      inference_input(checked_rows(visible, body.sizes().front()), like, body.binarize());
  if (!visible.requires_grad()) {
    return input;
  }
  // This adds zero, and lets the gradient pass a threshold as if it were not there.
  const at::Tensor rows = visible.flatten(1).to(like.device(), like.scalar_type());
  return input + (rows - rows.detach());
}

// Each hidden layer's values. If there are `masks`, they multiply the input and each layer.
Tensors unroll(const ClassifierImpl& model, const at::Tensor& visible, const Tensors& masks) {
  const std::vector<Layer>& hidden = model.hidden;
  const auto masked = [&](const at::Tensor& values, size_t layer) {
    return masks.empty() ? values : values * masks[layer];
  };
  const at::Tensor first = at::addmm(
      hidden[0]->bias, masked(differentiable_input(model, visible), 0), hidden[0]->weight);
  Tensors values = c10::fmap(hidden, [](const Layer& layer) { return layer->mean.unsqueeze(0); });
  const int64_t steps = model.options.body().mean_field_steps();
  // A lone layer has nothing to wait for, so only its last pass counts.
  for (int64_t step = hidden.size() == 1 ? steps - 1 : 0; step < steps; ++step) {
    for (size_t index = 0; index < hidden.size(); ++index) {
      const LayerImpl& layer = *hidden[index];
      at::Tensor signal =
          index == 0 ? first : at::addmm(layer.bias, values[index - 1], layer.weight);
      if (index + 1 < hidden.size()) {
        signal = signal + values[index + 1].mm(hidden[index + 1]->weight.t());
      }
      if (const Normalization& norm = layer.norm) {
        const int64_t row = std::min(step, norm->running_mean.size(0) - 1);
        signal = norm->apply_statistics(signal, norm->running_mean[row], norm->running_var[row]);
      }
      values[index] = masked(signal.sigmoid(), index + 1);
    }
  }
  return values;
}

}  // namespace

ClassifierImpl::ClassifierImpl(ClassifierOptions options) : options(std::move(options)) {
  ClassifierImpl::reset();
}

ClassifierImpl::ClassifierImpl(const DBM& source, int64_t classes)
    : ClassifierImpl(source, numbered(classes)) {}

ClassifierImpl::ClassifierImpl(const DBM& source, std::vector<std::string> classes)
    : ClassifierImpl(ClassifierOptions(folded_options(*source), std::move(classes))) {
  const at::NoGradGuard no_grad;
  const EnergyParameters folded = fold(*source);
  to(folded.weights[0].device(), folded.weights[0].scalar_type());
  for (size_t index = 0; index < hidden.size(); ++index) {
    LayerImpl& layer = *hidden[index];
    layer.weight.copy_(folded.weights[index]);
    layer.bias.copy_(folded.biases[index + 1]);
    layer.mean.copy_(folded.means[index + 1]);
    if (layer.norm) {
      const NormalizationImpl& norm = *source->layers[index + 1]->norm;
      layer.norm->scale.copy_(norm.scale);
      layer.norm->shift.copy_(norm.shift);
      layer.norm->running_mean.set_data(norm.running_mean.clone());
      layer.norm->running_var.set_data(norm.running_var.clone());
    }
  }
}

void ClassifierImpl::reset() {
  const DBMOptions& body = options.body();
  check_layout(body);
  TORCH_CHECK(body.kind() == Kind::Plain ||
                  (body.kind() == Kind::BatchNormalized && body.recipe() == Recipe::Paper),
              "Classifier: expected a plain body; pass a DBM of another kind to have it folded");
  const std::set<std::string> distinct(options.classes().begin(), options.classes().end());
  TORCH_CHECK(distinct.size() >= 2 && distinct.size() == options.classes().size(),
              "Classifier: expected two or more classes with distinct names, got ",
              options.classes().size());
  hidden.clear();
  for (int64_t index = 1; index < std::ssize(body.sizes()); ++index) {
    hidden.emplace_back(register_module(layer_name(index), Layer(layer_options(body, index))));
  }
  head = register_module("head", torch::nn::Linear(body.sizes().back(), distinct.size()));
}

void ClassifierImpl::pretty_print(std::ostream& stream) const {
  stream << "bndbm::Classifier(sizes=" << at::IntArrayRef(options.body().sizes())
         << ", classes=" << options.classes().size()
         << ", mean_field_steps=" << options.body().mean_field_steps() << ")";
}

at::Tensor ClassifierImpl::forward(const at::Tensor& visible) {
  return head(mean_field(visible).back());
}

at::Tensor ClassifierImpl::forward_with_dropout(const at::Tensor& visible, double rate,
                                                double input_rate,
                                                const std::optional<at::Generator>& generator) {
  const RandomKey key = RandomKey::from(generator);
  Tensors masks;
  for (const int64_t units : options.body().sizes()) {
    const double share = 1 - (masks.empty() ? input_rate : rate);
    TORCH_CHECK(share > 0 && share <= 1, "Classifier: expected a dropout in [0, 1), got ",
                1 - share);
    const at::Tensor kept = head->bias.new_full({units}, share).expand({visible.size(0), -1});
    masks.push_back(ops::draw(kept, key.fork(std::ssize(masks))).div_(share));
  }
  return head(unroll(*this, visible, masks).back());
}

Tensors ClassifierImpl::mean_field(const at::Tensor& visible) const {
  return unroll(*this, visible, {});
}

void ClassifierImpl::freeze(int64_t count) {
  TORCH_CHECK(count >= 0 && count <= std::ssize(hidden), "Classifier: cannot freeze ", count,
              " layers; it has ", hidden.size(), " hidden ones");
  for (int64_t index = 0; index < std::ssize(hidden); ++index) {
    for (const at::Tensor& parameter : hidden[index]->parameters()) {
      parameter.set_requires_grad(index >= count);
    }
  }
}

}  // namespace bndbm
