// The TorchScript container. Upstream has deprecated TorchScript, so only this file's source uses
// it.
#pragma once

#include "src/io/stored.h"

namespace bndbm {

/// The bytes of a module with the model's tensors and the methods in `source`.
std::string format_torchscript(const StoredModel& model, const std::string& source);

StoredModel parse_torchscript(const std::string& bytes);

}  // namespace bndbm
