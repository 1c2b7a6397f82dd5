// The TorchScript container. Upstream has deprecated it, so no other file of the library uses it.
#pragma once

#include "src/storage/stored.h"

namespace bndbm {

constexpr const char* kNotAModel =
    "this is not a bndbm model, or it is cut off; give a file that bndbm::save or `bndbm train` "
    "wrote";

/// The bytes of a module with the model's tensors, the methods in `source` and any `classes`.
std::string format_torchscript(const Stored& model, const std::string& source,
                               const std::vector<std::string>& classes = {});

Stored parse_torchscript(std::string_view bytes);

}  // namespace bndbm
