// What the program says on standard error besides its errors. Nothing here throws, so a closed
// stream ends no run.
#pragma once

#include <bndbm/io/read_report.h>

#include <nlohmann/json.hpp>

namespace bndbm::cli {

void say(const std::string& text);
void warn(const std::string& message);

/// Warns of what was skipped or doubtful in a file, unless that has been said already.
void announce(const ReadReport& report);

/// Adds all that was announced to a result: `skipped` has an object for each file, and `warnings`
/// the doubts.
void add_announced(nlohmann::ordered_json& result);

}  // namespace bndbm::cli
