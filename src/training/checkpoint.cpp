#include "src/training/checkpoint.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/nn/input.h"
#include "src/storage/file.h"
#include "src/storage/safetensors.h"

namespace bndbm {
namespace {

// Tensors that are not the model's have a slash in their names.
constexpr std::string_view kMemoryPrefix = "memory/";

std::string chain_name(size_t layer) { return fmt::format("chains/{}", layer); }

template <typename Read>
auto read_checkpoint(std::string_view bytes, const Read& read) {
  TORCH_CHECK(is_safetensors(bytes), kNotACheckpoint);
  const Stored stored = parse_safetensors(bytes);
  return read_description(stored, [&](const ParsedJson& description) {
    TORCH_CHECK(description.at("type") == "checkpoint", kNotACheckpoint);
    return read(stored, description);
  });
}

// A release that adds a setting gives earlier checkpoints its default, in storage/versions.cpp.
void check_same(const Settings& then, const Settings& now) {
  Settings either = then;
  either.insert(now.begin(), now.end());
  std::vector<std::string> changes;
  for (const auto& [name, value] : either) {
    const std::string was = then.contains(name) ? then.at(name) : "not set";
    const std::string is = now.contains(name) ? now.at(name) : "not set";
    if (is != was) {
      changes.push_back(fmt::format("{} was {:.60} and is {:.60}", name, was, is));
    }
  }
  TORCH_CHECK(changes.empty(),
              fmt::format("it is of another run: {}; give the same data and options, or start "
                          "afresh under another name",
                          fmt::join(changes, ", ")));
}

void check_counts(const Memory& memory, const torch::nn::Module& model) {
  constexpr int64_t kMostSteps = int64_t{1} << 53;
  const bool pretrains = memory.layer > 0;
  TORCH_CHECK(memory.done >= 0 && memory.steps >= (pretrains ? 0 : memory.done) &&
                  memory.steps <= kMostSteps && memory.layer >= 0 &&
                  memory.layer < std::max<int64_t>(std::ssize(model.children()), 1) &&
                  !(pretrains && memory.finished),
              kDamaged, "its counts of steps and layers do not fit together");
}

}  // namespace

std::string fingerprint(const Rows& rows) {
  uint32_t sum = 0;
  for_each_slice(rows, 1000, [&](const at::Tensor& slice, int64_t /*first*/) {
    sum = checksum(bytes_of(slice.to(at::kCPU, at::kFloat)), sum);
  });
  return fmt::format("{} x {} with checksum {:08x}", rows.size(), rows.width(), sum);
}

std::string format_checkpoint(const torch::nn::Module& model, const Memory& memory,
                              const Settings& settings) {
  Stored stored = store(model, {});
  for (const auto& [name, tensor] : memory.tensors) {
    stored.tensors[std::string(kMemoryPrefix) + name] = tensor;
  }
  for (size_t layer = 0; layer < memory.chains.size(); ++layer) {
    stored.tensors[chain_name(layer)] = memory.chains[layer];
  }
  Json description = description_of_type("checkpoint");
  description.update({{"settings", settings},
                      {"key", memory.key.seed},
                      {"steps", memory.steps},
                      {"layer", memory.layer},
                      {"done", memory.done},
                      {"finished", memory.finished}});
  stored.description = description.dump();
  return format_safetensors(stored);
}

Memory restore_checkpoint(std::string_view bytes, torch::nn::Module& model,
                          const Settings& settings) {
  return read_checkpoint(bytes, [&](const Stored& stored, const ParsedJson& description) {
    check_same(description.at("settings").get<Settings>(), settings);
    Memory memory{{whole_number(description, "key")},
                  whole_number(description, "steps"),
                  whole_number(description, "layer"),
                  whole_number(description, "done"),
                  description.at("finished"),
                  {},
                  {}};
    check_counts(memory, model);
    fill(model, stored);
    const at::Device device = model.parameters().front().device();
    for (const auto& [name, tensor] : stored.tensors) {
      TORCH_CHECK(tensor.isfinite().all().item<bool>(), kDamaged, name, " is not finite");
      if (name.starts_with(kMemoryPrefix)) {
        memory.tensors[name.substr(kMemoryPrefix.size())] = tensor.to(device);
      }
    }
    while (stored.tensors.contains(chain_name(memory.chains.size()))) {
      memory.chains.push_back(stored.tensor(chain_name(memory.chains.size())).to(device));
    }
    return memory;
  });
}

Settings settings_in(std::string_view bytes) {
  return read_checkpoint(bytes, [](const Stored&, const ParsedJson& description) {
    return description.at("settings").get<Settings>();
  });
}

bool is_of_finished_run(std::string_view bytes) {
  return read_checkpoint(bytes, [](const Stored&, const ParsedJson& description) {
    return description.at("finished").get<bool>();
  });
}

}  // namespace bndbm
