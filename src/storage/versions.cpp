// Brings the description of any format version to today's form. docs/files.md lists the versions.
#include "src/storage/stored.h"

namespace bndbm {
namespace {

constexpr const char* kWrongChecksum = "its checksum is wrong";

// Version 1 has Bernoulli units only, and knows nothing of how its data was read. Its checkpoints
// have a checksum of their tensors, and its models none.
void from_version_1(ParsedJson& description, const Stored& stored) {
  const auto all_bernoulli = [](const ParsedJson& sizes) {
    return ParsedJson(std::vector<std::string>(sizes.size(), "bernoulli"));
  };
  const std::string type = description.at("type");
  if (type == "checkpoint") {
    const std::string recorded = std::to_string(description.at("checksum").get<uint32_t>());
    TORCH_CHECK(recorded == (Stored{{}, stored.tensors}).checksum(), kDamaged, kWrongChecksum);
    ParsedJson& settings = description.at("settings");
    if (settings.contains("recipe")) {
      settings["unit_kinds"] =
          all_bernoulli(ParsedJson::parse(settings.at("sizes").get<std::string>())).dump();
    }
  } else if (type == "DBM" || type == "Classifier") {
    description["unit_kinds"] = all_bernoulli(description.at("sizes"));
    description["schema"] = ParsedJson::object();
  } else {
    description["input_schema"] = description["output_schema"] = ParsedJson::object();
  }
}

}  // namespace

ParsedJson current_description(const Stored& stored) {
  ParsedJson description = ParsedJson::parse(stored.description);
  const int64_t version = whole_number(description, "format_version");
  const auto& recorded = stored.recorded_checksum;
  TORCH_CHECK(!recorded || recorded == stored.checksum(), kDamaged, kWrongChecksum);
  TORCH_CHECK(version <= kFormatVersion, "it has format version ", version,
              " and this bndbm reads up to ", kFormatVersion, "; upgrade bndbm");
  TORCH_CHECK(version == 1 || (version > 1 && recorded), kDamaged, "it has no checksum");
  if (version == 1) {
    from_version_1(description, stored);
  }
  return description;
}

}  // namespace bndbm
