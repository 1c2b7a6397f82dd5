// Writes the fixtures of the format version of the library that it is linked with.
//
//   bndbm_write_fixtures tests/io/fixtures/formatN
#include <iostream>

#include "tests/compatibility/runs.h"

int main(int argc, char** argv) try {
  using namespace bndbm::testing;
  const std::filesystem::path folder = argc > 1 ? argv[1] : "fixtures";
  std::filesystem::create_directories(folder);
  at::manual_seed(1);
  for (const auto& [name, model] : pinned_models()) {
    train_pinned(model);
    for (const char* extension : {".pt", ".safetensors"}) {
      const std::filesystem::path path = folder / (name + extension);
      std::visit([&](const auto& one) { bndbm::save(one, path); }, model);
    }
    bndbm::write_data(pinned_outputs(model), folder / (name + ".csv"));
  }
  for (const std::string& name : kPinnedCheckpoints) {
    at::manual_seed(1);
    train_pinned(pinned_wide_model(name), bndbm::CheckpointOptions(folder / (name + ".ckpt")), 9);
    at::manual_seed(1);
    const PinnedModel unbroken = pinned_wide_model(name);
    train_pinned(unbroken);
    bndbm::write_data(pinned_outputs(unbroken), folder / (name + ".ckpt.csv"));
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
