#pragma once

#include "src/cli/command.h"

namespace bndbm::cli {

/// Says how a trial of `--layers auto` went if it `speaks`, and returns the same for the result.
Json shown(const Trial& trial, bool speaks);

}  // namespace bndbm::cli
