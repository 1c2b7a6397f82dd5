#pragma once

#include <bndbm/nn/rows.h>
#include <torch/arg.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace bndbm {

struct ReadOptions {
  /// Divides every value. By default, an array's bytes are divided by 255 unless all are 0 or 1.
  TORCH_ARG(std::optional<double>, scale);
  /// The name of a CSV column that holds labels and not values.
  TORCH_ARG(std::optional<std::string>, label_column);
  /// The columns that are expected. In CSV, it tells an empty last column from a stray separator.
  TORCH_ARG(std::optional<int64_t>, width);
};

struct Dataset {
  Rows rows;                           ///< A missing cell is NaN.
  std::vector<int64_t> image_shape;    ///< Height and width, if the file holds images.
  std::vector<std::string> columns;    ///< The names in the header, if there is one.
  std::vector<std::string> labels;     ///< The label column, if one was named.
  std::string index_name;              ///< The header of the index column.
  std::vector<std::string> row_names;  ///< The index column, if there is one.
  double scale = 1;                    ///< What the file's values were divided by.

  /// What a model that is trained on these rows remembers of them.
  [[nodiscard]] Schema schema() const { return {columns, image_shape, scale}; }
};

/// Reads an IDX, NPY or CSV file, gzipped or not. An array that is not gzipped is mapped into
/// memory, and must not change while its rows are in use. docs/files.md lists what each format may
/// hold.
BNDBM_API Dataset read_data(const std::filesystem::path& path, const ReadOptions& options = {});

/// Reads the labels of `count` rows from a file with one column.
BNDBM_API std::vector<std::string> read_labels(const std::filesystem::path& path, int64_t count);

/// Writes [rows, columns] as `.npy` or `.csv`, atomically. Only CSV has a header of `columns`.
BNDBM_API void write_data(const at::Tensor& rows, const std::filesystem::path& path,
                          const std::vector<std::string>& columns = {});

/// Writes rows in [0, 1] as a PNG grid, atomically. With no `image_shape` the images are square.
BNDBM_API void write_image_grid(const at::Tensor& rows, const std::filesystem::path& path,
                                const std::vector<int64_t>& image_shape = {});

}  // namespace bndbm
