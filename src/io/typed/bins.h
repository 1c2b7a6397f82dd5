// Numbers as the bins of a softmax group, and back.
#pragma once

#include <bndbm/schema.h>
#include <c10/util/ArrayRef.h>

namespace bndbm {

/// A column of numbers whose bins suit these values, of which there is at least one.
ColumnType binned(std::vector<double> values);

int64_t bin_of(const ColumnType& type, double value);

/// The value that a `share` of a bin's values lie below, rounded as they are.
double value_at(const Bin& bin, double share);

/// Near the mean under these `probabilities` of the bins, a value that the column could hold.
double expected_value(const ColumnType& type, c10::ArrayRef<float> probabilities);

}  // namespace bndbm
