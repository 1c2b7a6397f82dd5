// Tables of numbers in delimited text, as spreadsheets, pandas and R save them.
#pragma once

#include <bndbm/io/data.h>

#include <string_view>

namespace bndbm {

Dataset parse_csv(std::string_view text, const std::optional<std::string>& label_column);

/// The cells of the one column of `text`, less a title, a header and an index.
std::vector<std::string> parse_csv_labels(std::string_view text, int64_t count);

/// With a header if there are `columns`, and with `labels`, if any, before each row's numbers.
std::string format_csv(const at::Tensor& rows, const std::vector<std::string>& columns = {},
                       const std::vector<std::string>& labels = {});

}  // namespace bndbm
