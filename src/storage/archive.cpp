#include "src/storage/archive.h"

namespace bndbm {
namespace {

// Not the key of our own files, for which an archive would then pass.
constexpr const char* kOptionsKey = "bndbm_options";

}  // namespace

void write_description(torch::serialize::OutputArchive& archive, const Json& description) {
  archive.write(kOptionsKey, description.dump(-1, ' ', false, Json::error_handler_t::replace));
}

void check_description(torch::serialize::InputArchive& archive, const Json& description) {
  c10::IValue text;
  if (!archive.try_read(kOptionsKey, text)) {
    return;
  }
  const ParsedJson saved = ParsedJson::parse(text.toStringRef());
  for (const char* key : {"type", "model", "inputs", "sizes", "unit_kinds", "recipe", "binarize",
                          "mean_field_steps", "normalized", "epsilon", "bias", "shortcuts",
                          "channels", "patch", "filters", "pool", "pixels", "mirror"}) {
    const std::string was = saved.contains(key) ? saved[key].dump() : "";
    const std::string is = description.contains(key) ? description[key].dump() : "";
    TORCH_CHECK(was == is, "torch::load: the saved model's ", key, " was ", was,
                ", and this one's is ", is,
                "; give it the same options, or use bndbm::save and bndbm::load, which keep them");
  }
}

}  // namespace bndbm
