// What follows from a schema, and what it must satisfy.
#pragma once

#include <bndbm/schema.h>

namespace bndbm {

/// The forms of dates and times that a typed column may have. Each is in UTC.
constexpr std::array<const char*, 8> kDateFormats{
    "%Y-%m-%d",       "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M",    "%Y/%m/%d",          "%d.%m.%Y"};

/// A column's states and a gap are counted in 16 bits.
constexpr int64_t kMostStates = 30'000;
constexpr int64_t kMostDecimals = 15;

/// The units of each typed column that has any.
std::vector<int64_t> groups_of(const Schema& schema);

/// A column's name, or else its number from 1.
std::string column_name(const Schema& schema, size_t column);

/// Throws, in the name of the `model`, unless the schema fits rows of that `width` in those
/// `groups`.
void check_schema(const char* model, const Schema& schema, int64_t width,
                  const std::vector<int64_t>& groups = {});

}  // namespace bndbm
