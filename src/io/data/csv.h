// Tables of numbers in delimited text, as spreadsheets, pandas and R save them.
#pragma once

#include <bndbm/io/data.h>

#include <string_view>

namespace bndbm {

Dataset parse_csv(std::string_view text, const ReadOptions& options);

/// The cells of the one column of `text`, less a title, a header and an index.
std::vector<std::string> parse_csv_labels(std::string_view text, int64_t count);

}  // namespace bndbm
