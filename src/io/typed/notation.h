// How a typed column writes numbers and dates.
#pragma once

#include <bndbm/schema.h>

namespace bndbm {

/// The finite number that a cell holds.
std::optional<double> finite_number_of(const std::string& cell);

struct Date {
  double seconds;      ///< Since 1970.
  const char* format;  ///< One of `kDateFormats`.
};

std::optional<Date> date_of(const std::string& cell);

/// The decimals that a value needs, or more than `kMostDecimals` if it is not rounded.
int64_t decimals_of(double value);

/// A value as a cell of its column, with that decimal `mark`.
std::string format_value(double value, const ColumnType& type, char mark = '.');

}  // namespace bndbm
