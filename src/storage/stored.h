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
constexpr int kFormatVersion = 2;

constexpr const char* kDamaged = "the file is damaged, so get it again: ";
constexpr const char* kDescriptionKey = "bndbm_description";
/// A Gaussian network's tensor that version 1 lacks, and that is 0 then.
constexpr const char* kLeastVarianceName = "least_variance";
constexpr const char* kChecksumKey = "bndbm_checksum";

struct Stored {
  std::string description;  ///< JSON: `format_version`, `type` and the options.
  NamedTensors tensors;
  std::optional<std::string> recorded_checksum = {};  ///< That of the file which it was read from.

  /// Throws if there is no such tensor.
  [[nodiscard]] const at::Tensor& tensor(const std::string& name) const;

  /// The CRC-32 of the description and then of each tensor's name and bytes, in decimal.
  [[nodiscard]] std::string checksum() const;
};

/// The start of every description.
inline Json description_of_type(const std::string& type) {
  return {{"format_version", kFormatVersion}, {"type", type}};
}

/// The module's parameters and buffers.
torch::OrderedDict<std::string, at::Tensor> tensors_of(const torch::nn::Module& module);

/// Those on the CPU. Throws if one is not finite.
Stored store(const torch::nn::Module& module, const Json& description);

/// Gives the module's parameters and buffers the stored values, which must fit them.
void fill(torch::nn::Module& module, const Stored& stored);

/// The bytes of a contiguous CPU tensor.
inline std::string_view bytes_of(const at::Tensor& tensor) {
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

/// The whole number, or the list of them, under a `key`. The parser would round any other.
int64_t whole_number(const ParsedJson& description, const char* key);
std::vector<int64_t> whole_numbers(const ParsedJson& description, const char* key);

/// The description in the form of today's version, but for its `format_version`. Throws unless the
/// file is whole, and of a version that this release knows.
ParsedJson current_description(const Stored& stored);

/// Calls `read` on that. A key that it misses, or that has a wrong type, counts as damage.
template <typename Read>
auto read_description(const Stored& stored, const Read& read) {
  try {
    return read(current_description(stored));
  } catch (const ParsedJson::exception& error) {
    TORCH_CHECK(false, kDamaged, error.what());
  }
}

}  // namespace bndbm
