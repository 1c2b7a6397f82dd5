// The safetensors container: the length of a JSON header, that header, and the tensors' bytes.
#pragma once

#include "src/storage/stored.h"

namespace bndbm {

bool is_safetensors(std::string_view bytes);

std::string format_safetensors(const Stored& stored);

Stored parse_safetensors(std::string_view bytes);

}  // namespace bndbm
