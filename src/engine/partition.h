// The functions of bndbm/inference/partition.h, for any machine that has an energy.
#pragma once

#include <bndbm/inference/partition.h>

#include "src/engine/machine.h"

namespace bndbm::engine {

/// The binary logarithm of the count of states that enumeration walks through.
double enumerated_bits(const Machine& machine);

double exact_log_partition(const Machine& machine);

LogPartition ais(const Machine& machine, const AisOptions& options,
                 const std::optional<at::Generator>& generator);

LogPartition reverse_ais(const Machine& machine, const at::Tensor& visible,
                         const AisOptions& options, const std::optional<at::Generator>& generator);

UnnormalizedLikelihood unnormalized_likelihood(const Machine& machine, const at::Tensor& visible,
                                               int64_t samples,
                                               const std::optional<at::Generator>& generator);

}  // namespace bndbm::engine
