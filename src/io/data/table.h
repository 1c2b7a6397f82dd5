// A data file with all that it takes to write it again.
#pragma once

#include <bndbm/io/data.h>

#include "src/io/data/records.h"

namespace bndbm {

/// What a source holds. Sequences in memory become the bytes of FASTA.
using Content = std::variant<Bytes, at::Tensor, std::reference_wrapper<const Frame>>;

/// It refers to the `source`, which must outlive it.
Content content_of(const Source& source);

/// Null unless it is one.
const Frame* frame_in(const Content& content);

/// Undefined unless it is a tensor, or the bytes of IDX or NPY.
at::Tensor array_in(const Content& content);

struct Table {
  Dataset data;
  Cells header = {};                      ///< The file's own, if it has one.
  std::vector<size_t> value_places = {};  ///< Of the rows' columns in a CSV file.
  std::map<size_t, Cells> text = {};      ///< Its other columns by their places, if they are kept.
  std::vector<int64_t> array_shape = {};  ///< If the file is an array.
};

enum class Reading : uint8_t {
  Values,
  WithText,  ///< Also keeps the columns that are no values.
  Trial,     ///< Gives up at a table's first gap or value above 1.
  Targets,   ///< Takes an array of one dimension as a column. As data, it would be labels.
};

/// `read_data` for a file whose columns are units. `read_table` also names the source in errors.
Table parse_table(const Content& content, const ReadOptions& options, Reading reading);
Table read_table(const Source& source, const ReadOptions& options, Reading reading);

struct Roles;

/// Gives a table that has its header the names and places of its columns, by their `roles`.
void name_columns(Table& table, const Roles& roles, const ReadOptions& options);

/// A table of numbers in delimited text, as spreadsheets, pandas and R save it. Its values are not
/// yet scaled or checked.
Table parse_csv(const Bytes& file, const ReadOptions& options, Reading reading);

}  // namespace bndbm
