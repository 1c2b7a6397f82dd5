// Bayesian networks and their data in files.
#pragma once

#include <bndbm/directed/bayes.h>
#include <bndbm/io/read_report.h>
#include <bndbm/io/source.h>

#include <filesystem>

namespace bndbm {

/// Reads the Bayesian Interchange Format, gzipped or not.
BNDBM_API BayesianNetwork read_bif(const std::filesystem::path& path);

BNDBM_API void write_bif(const BayesianNetwork& network, const std::filesystem::path& path);

/// Reads a CSV file of state names, whose header names every variable, as [rows, variables]. A gap
/// is `kMissing`. `report` is told what was skipped.
BNDBM_API at::Tensor read_states(const BayesianNetwork& network, const std::filesystem::path& path,
                                 ReadReport* report = nullptr);

/// The same for a file or a frame. A tensor holds state numbers already, and is only checked.
BNDBM_API at::Tensor states_in(const BayesianNetwork& network, const Source& source,
                               ReadReport* report = nullptr);

BNDBM_API void write_states(const BayesianNetwork& network, const at::Tensor& states,
                            const std::filesystem::path& path);

}  // namespace bndbm
