// The cells of typed columns as states, and units as cells.
#pragma once

#include <ATen/core/Tensor.h>
#include <bndbm/io/source.h>
#include <bndbm/nn/rows.h>
#include <bndbm/ops.h>

#include "src/io/data/records.h"

namespace bndbm {

class Codec {
 public:
  explicit Codec(std::vector<ColumnType> types = {});

  /// A cell's state or bin from 0, or nothing if it has none. A state is written back as the first
  /// cell that had it.
  std::optional<int64_t> state_of(size_t column, const std::string& cell);

  /// A cell for each column of each row of `units`. With a key, the units are states and numbers
  /// are drawn within their bins. With none they are probabilities, and give the likeliest states
  /// and the mean numbers.
  [[nodiscard]] std::vector<Cells> cells_of(const at::Tensor& units,
                                            std::optional<RandomKey> key) const;

  char decimal_mark = '.';

 private:
  [[nodiscard]] Cells row_of(const float* units, std::optional<RandomKey> key) const;

  std::vector<ColumnType> types_;
  std::vector<NameIndex> indexes_;
  std::vector<std::vector<bool>> seen_;
};

/// A column of texts as one of numbers, if all that its `type` can give are numbers.
Column with_numbers(Column column, const ColumnType& type);

/// Collects the states of rows as `Rows::of_states` takes them. All start as gaps.
class StateTable {
 public:
  StateTable(int64_t rows, const Schema& schema);

  void set(int64_t row, size_t column, int64_t state);
  [[nodiscard]] Rows rows() const { return Rows::of_states(states_, groups_); }

 private:
  std::vector<int64_t> groups_;
  std::vector<std::optional<int64_t>> group_of_column_;
  at::Tensor states_;
};

}  // namespace bndbm
