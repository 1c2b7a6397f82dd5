#include "src/nn/conv/description.h"
#include "src/nn/conv/inference.h"
#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "src/storage/archive.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

// About the length that filters learn, so that an untrained model is a fair control.
constexpr double kFilterLength = 2;

LayerOptions filter_layer(int64_t inputs, int64_t filters, double activity) {
  return LayerOptions(inputs, filters)
      .weight_std(kFilterLength / std::sqrt(inputs))
      .initial_bias(std::log(activity / (1 - activity)));
}

at::Tensor checked_maps(const ConvDBMImpl& model, const at::Tensor& images) {
  const FullPrecision precision;
  TORCH_CHECK(Images(images).shapes().gt(0).all().item<bool>(), "expected images with pixels, got ",
              images.sizes());
  const at::Tensor all = images.dim() == 3 ? images.unsqueeze(1) : images;
  if (all.scalar_type() != at::kByte) {
    check_values(all.detach().flatten(1).to(at::kFloat));
  }
  return conv::as_maps(model.options, all, model.patch_centre.scalar_type());
}

}  // namespace

ConvDBMImpl::ConvDBMImpl(ConvOptions options) : options(std::move(options)) {
  ConvDBMImpl::reset();
}

void ConvDBMImpl::reset() {
  conv::check_options(options);
  const std::vector<int64_t>& filters = options.filters();
  const int64_t values = conv::patch_values(options);
  initialized = register_buffer("initialized", torch::zeros({}));
  patch_centre = register_buffer("patch_centre", torch::zeros({values}));
  patch_whitening = register_buffer("patch_whitening", torch::eye(values));
  hidden = {Layer(filter_layer(values, filters[0], conv::activity_of(options, 0)))};
  if (filters.size() > 1) {
    const int64_t mixed = conv::mixed_channels(options);
    const int64_t kept = conv::kept_directions(options);
    map_centre = register_buffer("map_centre", torch::zeros({filters[0]}));
    map_mixing = register_buffer("map_mixing", torch::eye(filters[0], mixed));
    map_whitening = register_buffer(
        "map_whitening", torch::eye(conv::kUpperPatch * conv::kUpperPatch * mixed, kept));
    hidden.emplace_back(filter_layer(kept, filters[1], conv::activity_of(options, 1))
                            .normalization(NormalizationOptions(filters[1])));
  }
  for (int64_t index = 0; index < std::ssize(hidden); ++index) {
    register_module(layer_name(index + 1), hidden[index]);
  }
}

void ConvDBMImpl::pretty_print(std::ostream& stream) const {
  stream << "bndbm::ConvDBM(channels=" << options.channels() << ", patch=" << options.patch()
         << ", filters=" << at::IntArrayRef(options.filters()) << ", pool=" << options.pool()
         << ")";
}

void ConvDBMImpl::save(torch::serialize::OutputArchive& archive) const {
  Module::save(archive);
  write_description(archive, describe(*this));
}

void ConvDBMImpl::load(torch::serialize::InputArchive& archive) {
  check_description(archive, describe(*this));
  Module::load(archive);
}

at::Tensor ConvDBMImpl::forward(const at::Tensor& images) {
  const PlainMath plain_math;
  return at::cat(conv::Extractor(*this)(checked_maps(*this, images)), 1);
}

Tensors ConvDBMImpl::features(const Images& images) const {
  const PlainMath plain_math;
  const at::Tensor all = conv::all_features(*this, images, at::arange(images.size()));
  const int64_t cells = options.pool() * options.pool();
  return all.split_with_sizes(
      c10::fmap(options.filters(), [&](int64_t filters) { return cells * filters; }), 1);
}

ConvClassifierImpl::ConvClassifierImpl(ConvOptions options, std::vector<std::string> classes)
    : classes(std::move(classes)), body(std::move(options)) {
  ConvClassifierImpl::reset();
}

ConvClassifierImpl::ConvClassifierImpl(const ConvDBM& source, std::vector<std::string> classes)
    : ConvClassifierImpl(source->options, std::move(classes)) {
  const PlainMath plain_math;
  to(source->patch_centre.device(), source->patch_centre.scalar_type());
  const auto given = tensors_of(*source);
  for (const auto& item : tensors_of(*body)) {
    item.value().copy_(given[item.key()]);
  }
}

void ConvClassifierImpl::reset() {
  const std::set<std::string> distinct(classes.begin(), classes.end());
  TORCH_CHECK(distinct.size() >= 2 && distinct.size() == classes.size(),
              "ConvClassifier: expected two or more classes with distinct names, got ",
              classes.size());
  const int64_t count = conv::count_features(body->options);
  body = register_module("body", ConvDBM(body->options));
  feature_mean = register_buffer("feature_mean", torch::zeros({count}));
  feature_std = register_buffer("feature_std", torch::ones({count}));
  head = register_module("head", torch::nn::Linear(count, std::ssize(classes)));
}

void ConvClassifierImpl::pretty_print(std::ostream& stream) const {
  stream << "bndbm::ConvClassifier(classes=" << classes.size() << ")";
}

void ConvClassifierImpl::save(torch::serialize::OutputArchive& archive) const {
  Module::save(archive);
  write_description(archive, describe(*this));
}

void ConvClassifierImpl::load(torch::serialize::InputArchive& archive) {
  check_description(archive, describe(*this));
  Module::load(archive);
}

at::Tensor ConvClassifierImpl::forward(const at::Tensor& images) {
  return conv::logits_of(*this, conv::Extractor(*body)(checked_maps(*body, images)));
}

void ConvClassifierImpl::freeze(int64_t count) {
  TORCH_CHECK(count >= 0 && count <= std::ssize(body->hidden), "ConvClassifier: cannot freeze ",
              count, " layers; it has ", body->hidden.size(), " hidden ones");
  for (int64_t index = 0; index < std::ssize(body->hidden); ++index) {
    let_learn(*body->hidden[index], index >= count);
  }
}

}  // namespace bndbm
