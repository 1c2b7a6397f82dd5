#pragma once

#include <bndbm/directed/gaussian.h>
#include <bndbm/directed/sbn.h>
#include <bndbm/nn/classifier.h>

#include <filesystem>

namespace bndbm {

/// Writes a TorchScript module that runs without this library or, if the name ends in
/// `.safetensors`, a file that holds no code. The file is replaced atomically.
void save(const DBM& model, const std::filesystem::path& path);
void save(const Classifier& model, const std::filesystem::path& path);
void save(const SBN& model, const std::filesystem::path& path);
void save(const GaussianNetwork& model, const std::filesystem::path& path);

/// Read what `save` wrote, on the CPU and in eval mode. A `.pt` file is a program: load only those
/// that you trust.
DBM load(const std::filesystem::path& path);
Classifier load_classifier(const std::filesystem::path& path);
SBN load_sbn(const std::filesystem::path& path);
GaussianNetwork load_gaussian(const std::filesystem::path& path);

}  // namespace bndbm
