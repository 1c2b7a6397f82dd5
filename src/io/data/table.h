// A data file with all that it takes to write it again.
#pragma once

#include <bndbm/io/data.h>

#include "src/io/data/records.h"

namespace bndbm {

struct Table {
  Dataset data;
  Cells header = {};                      ///< The file's own, if it has one.
  std::vector<size_t> value_places = {};  ///< Of the rows' columns in a CSV file.
  std::map<size_t, Cells> text = {};      ///< Its other columns by their places, if they are kept.
};

/// `read_data`, which with `keep_text` also keeps the columns that are no values.
Table read_table(const std::filesystem::path& path, const ReadOptions& options, bool keep_text);

/// A table of numbers in delimited text, as spreadsheets, pandas and R save it. Its values are not
/// yet scaled or checked.
Table parse_csv(std::string_view text, const ReadOptions& options, bool keep_text);

}  // namespace bndbm
