#include <bndbm/nn/classifier.h>
#include <c10/util/accumulate.h>

#include <set>

#include "src/engine/gaps.h"
#include "src/nn/checked.h"
#include "src/nn/description.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "src/storage/archive.h"
#include "torch_ops/guards.h"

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

at::Tensor differentiable_input(const ClassifierImpl& model, const at::Tensor& rows) {
  const at::Tensor& like = model.head->weight;
  at::Tensor input = inference_input(rows.detach(), like, model.options.body().binarize());
  if (!rows.requires_grad()) {
    return input;
  }
  // This adds zero, and lets the gradient pass a threshold as if it were not there.
  const at::Tensor moved = rows.to(like.device(), like.scalar_type());
  return input + (moved - moved.detach());
}

// The factor of each unit of each layer, the visible one first.
Tensors dropout_masks(const ClassifierImpl& model, int64_t rows, const checked::Dropout& dropout) {
  Tensors masks;
  for (const int64_t units : model.options.body().sizes()) {
    const double share = 1 - (masks.empty() ? dropout.input_rate : dropout.rate);
    TORCH_CHECK(share > 0 && share <= 1, "Classifier: expected a dropout in [0, 1), got ",
                1 - share);
    const at::Tensor kept = model.head->bias.new_full({units}, share).expand({rows, -1});
    masks.push_back(ops::draw(kept, dropout.key.fork(std::ssize(masks))).div_(share));
  }
  return masks;
}

// Unlike `checked_rows`, this keeps their graph.
at::Tensor rows_with_graph(const ClassifierImpl& model, const at::Tensor& visible) {
  checked_rows(model.options.body(), visible);
  return visible.flatten(1);
}

}  // namespace

Tensors checked::layer_values(const ClassifierImpl& model, const at::Tensor& rows,
                              const std::optional<Dropout>& dropout) {
  const FullPrecision precision;
  const engine::Machine machine = unrolled(model);
  at::Tensor input = differentiable_input(model, rows);
  if (model.visible && model.visible->standard) {
    input = model.visible->standard->forward(input);
  }
  engine::LayerHook drop;
  if (dropout) {
    drop = [masks = dropout_masks(model, rows.size(0), *dropout)](size_t layer, int64_t /*pass*/,
                                                                  const at::Tensor& values) {
      return values * masks[layer];
    };
    input = drop(0, 0, input);
  }
  // A lone layer has nothing to wait for.
  const bool is_lone =
      model.hidden.size() == 1 && machine.has_energy() && !has_gaps(machine, input);
  return infer(machine, input, is_lone ? 1 : model.options.body().mean_field_steps(),
               engine::Rounding::None, drop);
}

Tensors checked::mean_field(const ClassifierImpl& model, const at::Tensor& rows) {
  const Tensors values = layer_values(model, rows);
  return {values.begin() + 1, values.end()};
}

at::Tensor checked::logits(const ClassifierImpl& model, const at::Tensor& rows,
                           const std::optional<Dropout>& dropout) {
  const FullPrecision precision;
  const Tensors values = layer_values(model, rows, dropout);
  const at::Tensor logits = model.head.ptr()->forward(values.back());
  return model.shortcut ? logits + model.shortcut.ptr()->forward(at::cat(
                                       at::TensorList(values).slice(0, values.size() - 1), 1))
                        : logits;
}

ClassifierImpl::ClassifierImpl(ClassifierOptions options) : options(std::move(options)) {
  ClassifierImpl::reset();
}

ClassifierImpl::ClassifierImpl(const DBM& source, int64_t classes)
    : ClassifierImpl(source, numbered(classes)) {}

ClassifierImpl::ClassifierImpl(const DBM& source, std::vector<std::string> classes)
    : ClassifierImpl(ClassifierOptions(folded_options(*source), std::move(classes))) {
  const PlainMath plain_math;
  const engine::Machine folded = fold(*source);
  to(folded.biases[0].device(), folded.biases[0].scalar_type());
  if (visible) {
    visible->bias.copy_(folded.biases[0]);
    visible->mean.copy_(folded.means[0]);
  }
  if (const Standardization& standard = source->layers[0]->standard) {
    for (const auto& item : tensors_of(*visible->standard)) {
      item.value().copy_(tensors_of(*standard)[item.key()]);
    }
  }
  for (size_t index = 0; index < hidden.size(); ++index) {
    LayerImpl& layer = *hidden[index];
    layer.weight.copy_(folded.connections[index]->weight);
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
  TORCH_CHECK(body.kind() == Kind::Plain || (body.kind() == Kind::BatchNormalized &&
                                             rules_of(body).statistics == Statistics::EachStep),
              "Classifier: expected a plain body; pass a DBM of another kind to have it folded");
  const std::set<std::string> distinct(options.classes().begin(), options.classes().end());
  TORCH_CHECK(distinct.size() >= 2 && distinct.size() == options.classes().size(),
              "Classifier: expected two or more classes with distinct names, got ",
              options.classes().size());
  if (takes_gaps(body) || has_gaussian_units(body)) {
    visible = register_module(layer_name(0), Layer(layer_options(body, 0)));
    for (const at::Tensor& parameter : visible->parameters()) {
      parameter.set_requires_grad(false);
    }
  }
  hidden.clear();
  for (int64_t index = 1; index < std::ssize(body.sizes()); ++index) {
    hidden.emplace_back(register_module(layer_name(index), Layer(layer_options(body, index))));
  }
  head = register_module("head", torch::nn::Linear(body.sizes().back(), distinct.size()));
  shortcut = nullptr;
  if (options.shortcuts()) {
    add_shortcuts();
  }
}

void ClassifierImpl::add_shortcuts() {
  if (options.shortcuts(true); !shortcut) {
    const std::vector<int64_t>& sizes = options.body().sizes();
    const int64_t inputs = c10::sum_integers(sizes) - sizes.back();
    shortcut = register_module(
        "shortcut",
        torch::nn::Linear(
            torch::nn::LinearOptions(inputs, head->options.out_features()).bias(false)));
    shortcut->weight.set_data(head->weight.detach().new_zeros(shortcut->weight.sizes()));
  }
}

void ClassifierImpl::pretty_print(std::ostream& stream) const {
  stream << "bndbm::Classifier(sizes=" << at::IntArrayRef(options.body().sizes())
         << ", classes=" << options.classes().size()
         << ", mean_field_steps=" << options.body().mean_field_steps() << ")";
}

void ClassifierImpl::save(torch::serialize::OutputArchive& archive) const {
  Module::save(archive);
  write_description(archive, describe(*this));
}

void ClassifierImpl::load(torch::serialize::InputArchive& archive) {
  if (torch::serialize::InputArchive part; archive.try_read("shortcut", part)) {
    add_shortcuts();
  }
  check_description(archive, describe(*this));
  Module::load(archive);
}

at::Tensor ClassifierImpl::forward(const at::Tensor& visible) {
  return checked::logits(*this, rows_with_graph(*this, visible));
}

at::Tensor ClassifierImpl::forward_with_dropout(const at::Tensor& visible, double rate,
                                                double input_rate,
                                                const std::optional<at::Generator>& generator) {
  return checked::logits(*this, rows_with_graph(*this, visible),
                         checked::Dropout{rate, input_rate, RandomKey::from(generator)});
}

Tensors ClassifierImpl::mean_field(const at::Tensor& visible) const {
  return checked::mean_field(*this, rows_with_graph(*this, visible));
}

void ClassifierImpl::freeze(int64_t count) {
  TORCH_CHECK(count >= 0 && count <= std::ssize(hidden), "Classifier: cannot freeze ", count,
              " layers; it has ", hidden.size(), " hidden ones");
  for (int64_t index = 0; index < std::ssize(hidden); ++index) {
    let_learn(*hidden[index], index >= count);
  }
}

}  // namespace bndbm
