// How much each row counts, as `ReadOptions::weights` asks.
#pragma once

#include <bndbm/io/data.h>

namespace bndbm {

/// The column that holds the weights, if they are in one.
std::optional<std::string> weight_column(const ReadOptions& options);

/// Throws, with the cell's place, unless it holds a weight.
double weight_of(const std::string& cell, int64_t line, size_t column);

/// Gives `data` the weights that are in no column: those of a file, or those by identity.
void add_weights(Dataset& data, const ReadOptions& options);

}  // namespace bndbm
