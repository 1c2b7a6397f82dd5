#pragma once

#include <bndbm/nn/dbm.h>

#include <string>

namespace bndbm {

/// The TorchScript methods of a saved model, over its tensors by their names, in built-in ops only.
std::string script_source(const DBMImpl& model);

}  // namespace bndbm
