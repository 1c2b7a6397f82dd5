#include "src/io/torchscript.h"

#include <torch/script.h>

#include <sstream>

#include "src/storage/zip.h"

namespace bndbm {
namespace {

// A module with the tensors whose names start with `prefix`. Each further dot makes a submodule.
torch::jit::Module script_module(const Stored& model, const std::string& prefix,
                                 const std::shared_ptr<torch::jit::CompilationUnit>& unit) {
  torch::jit::Module module(prefix.empty() ? "__torch__.bndbm.Model" : "__torch__.bndbm.Part", unit,
                            /*shouldMangle=*/true);
  module.register_attribute("training", c10::BoolType::get(), false);
  for (const auto& [path, tensor] : model.tensors) {
    if (!path.starts_with(prefix)) {
      continue;
    }
    const size_t dot = path.find('.', prefix.size());
    const std::string name = path.substr(prefix.size(), dot - prefix.size());
    if (dot == std::string::npos) {
      const bool learned = name == "weight" || name == "bias" || name == "scale" ||
                           name == "shift" || name == "log_noise";
      learned ? module.register_parameter(name, tensor, false)
              : module.register_buffer(name, tensor);
    } else if (!module.hasattr(name)) {
      module.register_module(name, script_module(model, path.substr(0, dot + 1), unit));
    }
  }
  return module;
}

torch::jit::Module load_script(std::string_view bytes) {
  check_zip(bytes);
  std::istringstream stream{std::string(bytes)};
  std::optional<torch::jit::Module> module;
  try {
    module = torch::jit::load(stream, at::kCPU);
  } catch (const std::exception&) {
    TORCH_CHECK(false, kNotAModel);
  }
  TORCH_CHECK(module->hasattr(kDescriptionKey), kNotAModel);
  return *module;
}

}  // namespace

std::string format_torchscript(const Stored& model, const std::string& source,
                               const std::vector<std::string>& classes) {
  torch::jit::Module module =
      script_module(model, "", std::make_shared<torch::jit::CompilationUnit>());
  module.register_attribute(kDescriptionKey, c10::StringType::get(), model.description);
  module.register_attribute(kChecksumKey, c10::StringType::get(), model.checksum());
  if (!classes.empty()) {
    module.register_attribute("classes", c10::ListType::ofStrings(), classes);
  }
  module.define(source);
  std::ostringstream stream;
  module.save(stream);
  return std::move(stream).str();
}

Stored parse_torchscript(std::string_view bytes) {
  const torch::jit::Module module = load_script(bytes);
  TORCH_CHECK(module.attr(kDescriptionKey).isString(), kNotAModel);
  Stored model{module.attr(kDescriptionKey).toStringRef(), {}};
  if (module.hasattr(kChecksumKey)) {
    model.recorded_checksum = module.attr(kChecksumKey).toStringRef();
  }
  for (const auto& [name, value] : module.named_attributes()) {
    if (value.isTensor()) {
      model.tensors[name] = value.toTensor().detach();
    }
  }
  return model;
}

}  // namespace bndbm
