#include <bndbm/io/model.h>
#include <c10/util/overloaded.h>

#include "src/directed/description.h"
#include "src/io/script_source.h"
#include "src/io/torchscript.h"
#include "src/nn/conv/description.h"
#include "src/nn/conv/geometry.h"
#include "src/nn/description.h"
#include "src/nn/layout.h"
#include "src/nn/reservoir.h"
#include "src/storage/file.h"
#include "src/storage/safetensors.h"

namespace bndbm {
namespace {

constexpr std::array kModelKinds{"a Boltzmann machine",      "a classifier",
                                 "a sigmoid belief network", "a Gaussian network",
                                 "a convolutional model",    "a convolutional classifier"};

constexpr const char* kEagerMethod = "def _is_traced(self) -> bool:\n    return False\n\n";

Stored stored_form(const DBMImpl& model) { return store_with_reservoir(model); }
Stored stored_form(const auto& model) { return store(model, describe(model)); }

template <typename Impl>
void save_model(const Impl& model, const std::filesystem::path& path,
                const std::vector<std::string>& classes = {}) {
  const Stored stored = stored_form(model);
  write_file(path, extension_of(path) == ".safetensors"
                       ? format_safetensors(stored)
                       : format_torchscript(stored, kEagerMethod + script_source(model), classes));
}

void check_statistics(const LayerImpl& layer, const std::string& name) {
  constexpr double kRounding = 1e-3;
  TORCH_CHECK(units_of(layer)->inside(layer.mean, -kRounding).equal(layer.mean), kDamaged, name,
              ".mean is no mean of its units");
  TORCH_CHECK(!layer.standard ||
                  (layer.standard->spread.gt(0) & layer.standard->noise().gt(0)).all().item<bool>(),
              kDamaged, name, " has a spread or noise that is not above 0");
  TORCH_CHECK(!layer.norm || layer.norm->running_mean.sizes() == layer.norm->running_var.sizes(),
              kDamaged, name, " has means and variances for different steps");
}

// `chain` are sizes with a weight between each two. A file must not be able to describe, and so
// have us allocate, far more than it holds.
template <typename Model, typename Options, typename... More>
Model restored(const Stored& stored, const Options& options, const std::vector<int64_t>& chain,
               const More&... more) {
  double room = 0;
  for (const auto& [name, tensor] : stored.tensors) {
    room += static_cast<double>(tensor.numel());
  }
  for (size_t index = 1; index < chain.size(); ++index) {
    room -= std::max<double>(chain[index - 1], 1) * std::max<double>(chain[index], 1);
  }
  TORCH_CHECK(room >= 0 && !stored.tensors.empty() && chain.size() <= 3 * stored.tensors.size() + 2,
              kDamaged, "its tensors are too few for the sizes that it gives");
  Model model(options, more...);
  const at::ScalarType dtype = stored.tensors.begin()->second.scalar_type();
  TORCH_CHECK(at::isFloatingType(dtype), kDamaged, "its tensors are not floating-point");
  model->to(dtype);
  fill(*model, stored);
  for (const auto& part : model->named_modules("", /*include_self=*/false)) {
    if (const LayerImpl* layer = part.value()->template as<Layer>()) {
      check_statistics(*layer, part.key());
    }
  }
  model->eval();
  return model;
}

AnyModel restore_model(const Stored& stored, const ParsedJson& description) {
  const std::string type = description.at("type");
  if (type == "DBM") {
    const DBMOptions options = dbm_options(description);
    DBM model = restored<DBM>(stored, options, options.sizes());
    restore_reservoir(*model, stored, description);
    return model;
  }
  if (type == "Classifier") {
    const ClassifierOptions options = classifier_options(description);
    std::vector<int64_t> chain = options.body().sizes();
    chain.push_back(std::ssize(options.classes()));
    return restored<Classifier>(stored, options, chain);
  }
  if (type == "SBN") {
    const SBNOptions options = sbn_options(description);
    std::vector<int64_t> chain = options.sizes();
    chain.insert(chain.begin(), options.inputs());
    return restored<SBN>(stored, options, chain);
  }
  if (type == "ConvDBM") {
    const ConvOptions options = conv_options(description);
    const int64_t values = conv::patch_values(options);
    return restored<ConvDBM>(stored, options, {values, values, options.filters()[0]});
  }
  if (type == "ConvClassifier") {
    const ConvOptions options = conv_options(description);
    const auto classes = description.at("classes").get<std::vector<std::string>>();
    return restored<ConvClassifier>(stored, options,
                                    {conv::count_features(options), std::ssize(classes)}, classes);
  }
  TORCH_CHECK(type != "checkpoint",
              "this is a checkpoint and not a model; finish its run with --resume");
  TORCH_CHECK(type == "GaussianNetwork", kDamaged, "it names an unknown type, ", type);
  const GaussianOptions options = gaussian_options(description);
  std::vector<int64_t> chain{options.inputs()};
  for (const int64_t size : options.sizes()) {
    chain.insert(chain.end(), options.width() > 0 ? 1 : 0, options.width());
    chain.push_back(size);
  }
  return restored<GaussianNetwork>(stored, options, chain);
}

// The model, and the format version of its file.
std::pair<AnyModel, int> read_model(const std::filesystem::path& path) {
  return about_file(path, [&] {
    const Bytes bytes = read_file(path, stored_limits(kNotAModel));
    // A file that is named as one without code must never be run as one with it.
    const bool is_plain = is_safetensors(bytes.view) || extension_of(path) == ".safetensors";
    const Stored stored = is_plain ? parse_safetensors(bytes.view) : parse_torchscript(bytes.view);
    return read_description(stored, [&](const ParsedJson& description) {
      return std::pair(restore_model(stored, description),
                       description.at("format_version").get<int>());
    });
  });
}

}  // namespace

void save(const DBM& model, const std::filesystem::path& path) { save_model(*model, path); }
void save(const SBN& model, const std::filesystem::path& path) { save_model(*model, path); }

void save(const Classifier& model, const std::filesystem::path& path) {
  save_model(*model, path, model->options.classes());
}

void save(const ConvDBM& model, const std::filesystem::path& path) { save_model(*model, path); }

void save(const ConvClassifier& model, const std::filesystem::path& path) {
  save_model(*model, path, model->classes);
}

void save(const GaussianNetwork& model, const std::filesystem::path& path) {
  TORCH_CHECK(model->options,
              "save: a network of your own modules cannot become TorchScript; "
              "keep its parameters with torch::save");
  save_model(*model, path);
}

AnyModel load_any(const std::filesystem::path& path, at::Device device,
                  std::optional<Binarize> binarize) {
  AnyModel model = read_model(path).first;
  if (binarize) {
    const auto set = [&](DBMOptions& options) {
      TORCH_CHECK_VALUE(binarize == Binarize::None || !has_gaussian_units(options),
                        "--binarize does not apply to Gaussian units");
      options.binarize(*binarize);
    };
    std::visit(c10::overloaded([&](DBM& one) { set(one->options); },
                               [&](Classifier& one) { set(one->options.body()); },
                               [&](SBN& one) { one->options.binarize(*binarize); },
                               [&](auto&) {
                                 TORCH_CHECK_VALUE(false, "--binarize does not apply to ",
                                                   kind_of(model));
                               }),
               model);
  }
  std::visit([&](auto& one) { one->to(device); }, model);
  return model;
}

std::string to_bytes(const AnyModel& model) {
  return format_safetensors(std::visit([](const auto& one) { return stored_form(*one); }, model));
}

AnyModel from_bytes(std::string_view bytes) {
  const Stored stored = parse_safetensors(bytes);
  return read_description(
      stored, [&](const ParsedJson& description) { return restore_model(stored, description); });
}

std::string methods_of(const AnyModel& model) {
  return kEagerMethod + std::visit([](const auto& one) { return script_source(*one); }, model);
}

std::string describe_file(const std::filesystem::path& path) {
  const auto [model, version] = read_model(path);
  Json description =
      Json::parse(std::visit([](const auto& one) { return stored_form(*one); }, model).description);
  int64_t count = 0;
  for (const at::Tensor& parameter :
       std::visit([](const auto& one) { return one->parameters(); }, model)) {
    count += parameter.numel();
  }
  description.update({{"format_version", version}, {"parameters", count}});
  return description.dump();
}

const char* kind_of(const AnyModel& model) { return kModelKinds.at(model.index()); }

const std::vector<std::string>& classes_in(const AnyModel& model) {
  const auto* dense = std::get_if<Classifier>(&model);
  TORCH_CHECK(dense != nullptr || std::holds_alternative<ConvClassifier>(model),
              "expected a classifier, but it holds ", kind_of(model));
  return dense != nullptr ? (*dense)->options.classes() : std::get<ConvClassifier>(model)->classes;
}

DBM load(const std::filesystem::path& path) { return model_as<DBM>(load_any(path), path); }
SBN load_sbn(const std::filesystem::path& path) { return model_as<SBN>(load_any(path), path); }

Classifier load_classifier(const std::filesystem::path& path) {
  return model_as<Classifier>(load_any(path), path);
}

ConvDBM load_conv(const std::filesystem::path& path) {
  return model_as<ConvDBM>(load_any(path), path);
}

ConvClassifier load_conv_classifier(const std::filesystem::path& path) {
  return model_as<ConvClassifier>(load_any(path), path);
}

GaussianNetwork load_gaussian(const std::filesystem::path& path) {
  return model_as<GaussianNetwork>(load_any(path), path);
}

}  // namespace bndbm
