#pragma once

#include <nlohmann/json.hpp>

#include "src/io/histograms.h"
#include "src/io/pictures.h"

namespace bndbm {

/// One HTML page that needs no other file: the `settings`, a curve for each measure in the lines of
/// the training `log`, the pictures and the histograms.
std::string format_report(const std::string& title, const nlohmann::ordered_json& settings,
                          const std::vector<nlohmann::ordered_json>& log,
                          const std::vector<Picture>& pictures,
                          const std::vector<Histogram>& histograms);

}  // namespace bndbm
