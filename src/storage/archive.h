// A model's description in LibTorch's own archives, which otherwise hold tensors alone.
#pragma once

#include <torch/serialize/archive.h>

#include "src/storage/stored.h"

namespace bndbm {

void write_description(torch::serialize::OutputArchive& archive, const Json& description);

/// Throws if the archive has a description under which its tensors mean something else.
void check_description(torch::serialize::InputArchive& archive, const Json& description);

}  // namespace bndbm
