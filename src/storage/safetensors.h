// The safetensors container: the length of a JSON header, that header, and the tensors' bytes.
#pragma once

#include "src/storage/file.h"
#include "src/storage/stored.h"

namespace bndbm {

bool is_safetensors(std::string_view bytes);

/// Refuses, with the `complaint`, a file that starts as neither this nor a zip archive does.
/// Refuses one that grows past what its header promises, or past 16 GiB, as soon as it does.
Inspector stored_limits(std::string complaint);

std::string format_safetensors(const Stored& stored);

Stored parse_safetensors(std::string_view bytes);

}  // namespace bndbm
