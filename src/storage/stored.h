// A model or a checkpoint as files hold it: a description and named tensors.
#pragma once

#include <torch/nn/module.h>

#include <map>
#include <nlohmann/json.hpp>

namespace bndbm {

/// What we write keeps the order of its keys.
using Json = nlohmann::ordered_json;
/// What we read does not: an ordered object copies its values as it grows, which deep nesting could
/// turn into a stack overflow.
using ParsedJson = nlohmann::json;

using NamedTensors = std::map<std::string, at::Tensor>;

/// Raised whenever a release writes something that the one before it could not read.
constexpr int kFormatVersion = 1;

constexpr const char* kDamaged = "the file is damaged, so get it again: ";
constexpr const char* kDescriptionKey = "bndbm_description";

struct Stored {
  std::string description;  ///< JSON: `format_version`, `type` and the options.
  NamedTensors tensors;

  /// Throws if there is no such tensor.
  [[nodiscard]] const at::Tensor& tensor(const std::string& name) const;
};

/// The start of every description.
inline Json description_of_type(const std::string& type) {
  return {{"format_version", kFormatVersion}, {"type", type}};
}

/// The module's parameters and buffers, on the CPU. Throws if one is not finite.
Stored store(const torch::nn::Module& module, const Json& description);

/// Gives the module's parameters and buffers the stored values, which must fit them.
void fill(torch::nn::Module& module, const Stored& stored);

/// The bytes of a contiguous CPU tensor.
inline std::string_view bytes_of(const at::Tensor& tensor) {
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

/// Calls `read` on the description, which must be of a version that this release knows.
template <typename Read>
auto read_description(const Stored& stored, const Read& read) {
  try {
    const ParsedJson description = ParsedJson::parse(stored.description);
    const int version = description.at("format_version");
    TORCH_CHECK(version <= kFormatVersion, "it has format version ", version,
                " and this bndbm reads up to ", kFormatVersion, "; upgrade bndbm");
    return read(description);
  } catch (const ParsedJson::exception& error) {
    TORCH_CHECK(false, kDamaged, error.what());
  }
}

}  // namespace bndbm
