#pragma once

#include <string_view>

namespace bndbm {

/// Throws if an entry of a zip archive does not have the CRC-32 that its directory gives. LibTorch
/// writes those but never checks them, and they are all that guards a model of format 1, or the
/// code of any. What is no archive is left for LibTorch to refuse.
void check_zip(std::string_view archive);

}  // namespace bndbm
