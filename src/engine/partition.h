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

/// Whether it is affordable to enumerate the hidden layers for so many rows.
bool can_sum_exactly(const Machine& machine, int64_t rows);

/// log Z + log p(v) for whole rows: exact, or else from so many importance `samples`.
at::Tensor hidden_sums(const Machine& machine, const at::Tensor& visible,
                       std::optional<int64_t> samples, RandomKey key);

}  // namespace bndbm::engine
