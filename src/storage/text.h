// The ways in which two pieces of a user's text count as the same.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bndbm {

std::string lower_case(std::string_view text);

/// The value, if all of `text` is one.
std::optional<double> finite_number(std::string_view text);

}  // namespace bndbm
