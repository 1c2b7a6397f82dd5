#pragma once

#include <bndbm/directed/gaussian.h>
#include <bndbm/directed/sbn.h>
#include <bndbm/nn/classifier.h>
#include <bndbm/nn/conv.h>

#include <filesystem>
#include <variant>

namespace bndbm {

/// Writes a TorchScript module that runs without this library or, if the name ends in
/// `.safetensors`, a file that holds no code. The file is replaced atomically.
BNDBM_API void save(const DBM& model, const std::filesystem::path& path);
BNDBM_API void save(const Classifier& model, const std::filesystem::path& path);
BNDBM_API void save(const SBN& model, const std::filesystem::path& path);
BNDBM_API void save(const GaussianNetwork& model, const std::filesystem::path& path);
BNDBM_API void save(const ConvDBM& model, const std::filesystem::path& path);
BNDBM_API void save(const ConvClassifier& model, const std::filesystem::path& path);

/// Read what `save` wrote, on the CPU and in eval mode. A `.pt` file is a program: load only those
/// that you trust.
BNDBM_API DBM load(const std::filesystem::path& path);
BNDBM_API Classifier load_classifier(const std::filesystem::path& path);
BNDBM_API SBN load_sbn(const std::filesystem::path& path);
BNDBM_API GaussianNetwork load_gaussian(const std::filesystem::path& path);
BNDBM_API ConvDBM load_conv(const std::filesystem::path& path);
BNDBM_API ConvClassifier load_conv_classifier(const std::filesystem::path& path);

using AnyModel = std::variant<DBM, Classifier, SBN, GaussianNetwork, ConvDBM, ConvClassifier>;

/// Reads a model of any kind onto `device`. `binarize` replaces the choice that it remembers.
BNDBM_API AnyModel load_any(const std::filesystem::path& path, at::Device device = at::kCPU,
                            std::optional<Binarize> binarize = {});

/// The bytes of a model's safetensors file, and the model that such bytes hold.
BNDBM_API std::string to_bytes(const AnyModel& model);
BNDBM_API AnyModel from_bytes(std::string_view bytes);

/// The methods of a model's `.pt` file, as source that is both TorchScript and Python. Where its
/// `_is_traced` is made to return True, `forward` never branches on a value or on the count of
/// rows, and so does not check its input's range. That is how models go through `torch.export`.
BNDBM_API std::string methods_of(const AnyModel& model);

/// Such as "a classifier".
BNDBM_API const char* kind_of(const AnyModel& model);

/// The names of a classifier's logits. Throws for a model of another kind.
BNDBM_API const std::vector<std::string>& classes_in(const AnyModel& model);

/// Throws, naming the file that `model` came from, if it is of another kind.
template <typename Model>
Model model_as(const AnyModel& model, const std::filesystem::path& path) {
  TORCH_CHECK(std::holds_alternative<Model>(model), path.string(), ": expected ",
              kind_of(Model(nullptr)), ", but it holds ", kind_of(model));
  return std::get<Model>(model);
}

/// A saved model's format version, options and count of parameters, as a JSON object.
BNDBM_API std::string describe_file(const std::filesystem::path& path);

}  // namespace bndbm
