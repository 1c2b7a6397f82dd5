// Visible rows in which NaN stands for units that are not held.
#pragma once

#include "src/engine/partition.h"
#include "src/engine/sweep.h"

namespace bndbm::engine {

/// Whether `visible` needs a mask. On a GPU it always may, since looking would make the host wait.
bool has_gaps(const Machine& machine, const at::Tensor& visible);

/// A chain for each row that holds its given units. `sweeps` anneal it from independent units to
/// the machine, which finds a machine's modes in truer shares than a sudden start does.
Sweep annealed_chains(const Machine& machine, const at::Tensor& visible, int64_t sweeps,
                      RandomKey key);

/// The mean of each visible unit's probability over `sweeps` of such `chains`.
at::Tensor chain_average(const Machine& machine, Sweep& chains, int64_t sweeps, RandomKey key);

/// The probabilities of the gaps given the rest of their rows. Given units come back as they are.
at::Tensor gap_probabilities(const Machine& machine, const at::Tensor& visible, int64_t sweeps,
                             RandomKey key);

/// `hidden_sums` for rows that may have gaps. One gap of a row is summed out state by state. Chains
/// estimate the sum over any others, and then the result is not `exact`.
UnnormalizedLikelihood sums_with_gaps(const Machine& machine, const at::Tensor& visible,
                                      std::optional<int64_t> samples, RandomKey key);

/// Each row's log-probability under independent `units` with these `means`, float64.
at::Tensor independent_log_probability(const Units& units, const at::Tensor& means,
                                       const at::Tensor& visible);

/// Training's positive phase: each layer's values for the rows, with the gaps drawn by `passes`
/// sweeps.
Tensors infer_with_draws(const Machine& machine, const at::Tensor& visible, int64_t passes,
                         bool narrow, RandomKey key);

}  // namespace bndbm::engine
