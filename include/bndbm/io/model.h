#pragma once

#include <bndbm/nn/dbm.h>

#include <filesystem>

namespace bndbm {

/// Writes a TorchScript module that runs without this library. The file is replaced atomically.
void save(const DBM& model, const std::filesystem::path& path);

/// Reads what `save` wrote, on the CPU and in eval mode. A `.pt` file is a program: load only those
/// that you trust.
DBM load(const std::filesystem::path& path);

}  // namespace bndbm
