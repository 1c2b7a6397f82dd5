#pragma once

#include <bndbm/io/read_report.h>
#include <bndbm/io/source.h>
#include <bndbm/nn/images.h>
#include <bndbm/nn/rows.h>
#include <torch/arg.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace bndbm {

struct ReadOptions {
  using ColumnKinds = std::map<std::string, ColumnKind>;

  /// Divides every value, in place of the schema's scale. With neither, only an array of bytes that
  /// look like pixels is divided, by 255.
  TORCH_ARG(std::optional<double>, scale);
  /// The names of CSV columns that hold labels or ids, and not values.
  TORCH_ARG(std::optional<std::string>, label_column);
  TORCH_ARG(std::optional<std::string>, id_column);
  /// Whether a table, and a file of labels, has a header. By default its content must show that.
  TORCH_ARG(std::optional<bool>, header);
  TORCH_ARG(std::optional<bool>, label_header);
  /// Whether labels that differ only in letter case are one class. By default they are refused.
  TORCH_ARG(std::optional<bool>, merge_label_case);

  // For `read_training_data`. A column with no name is called by its number from 1.
  /// Kinds for columns, in place of those that their cells suggest. Any makes the table a typed
  /// one.
  TORCH_ARG(ColumnKinds, types);
  /// Takes all columns as real values, for Gaussian units.
  TORCH_ARG(bool, gaussian) = false;
  /// Columns to leave out.
  TORCH_ARG(std::vector<std::string>, ignore);
  /// How much each row counts: a column's name, a file with a number for each row, "none", or for
  /// an alignment "identity:X". The default is "identity:0.8" for alignments, and else "none".
  TORCH_ARG(std::optional<std::string>, weights);

  // `read_inputs` sets these three from a model:
  /// The columns that are expected. In CSV, it tells an empty last column from a stray separator.
  TORCH_ARG(std::optional<int64_t>, width);
  /// Its columns are taken, in its order, from a table that has a header.
  TORCH_ARG(std::optional<Schema>, schema);
  /// What the values are checked against.
  TORCH_ARG(std::optional<ValueRange>, range);
};

struct Dataset {
  Rows rows;                           ///< A missing cell is NaN.
  std::vector<int64_t> image_shape;    ///< Height and width, if the file holds images.
  std::vector<std::string> columns;    ///< The names of the rows' columns, if there is a header.
  std::vector<std::string> labels;     ///< The label column, if one was named.
  std::string index_name;              ///< The header of the column of ids.
  std::vector<std::string> row_names;  ///< That column, if there is one.
  double scale = 1;                    ///< What the file's values were divided by.
  Schema schema = {};                  ///< What a model of these rows should remember.
  ReadReport report = {};
  at::Tensor weights =
      {};              ///< How much each row counts, if not all alike. See `train_options_for`.
  Images images = {};  ///< Only from `read_images`, and `rows` then have no columns.
};

/// Reads an IDX, NPY or CSV file, gzipped or not, or a folder of pictures of one size. An array
/// that is not gzipped is mapped into memory, and must not change while its rows are in use.
/// docs/files.md lists what each format may hold.
BNDBM_API Dataset read_data(const std::filesystem::path& path, const ReadOptions& options = {});

/// What a Boltzmann machine trains on: all that `read_data` takes in [0, 1], with gaps too, any
/// other table by the types of its columns, and alignments. docs/tables.md has the rules.
BNDBM_API Dataset read_training_data(const Source& source, const ReadOptions& options = {});

/// Pictures for a convolutional model: a PNG or JPEG file, a folder of them whose subfolders are
/// their labels, or an array. Files are decoded only as they are used. docs/images.md has the
/// rules.
BNDBM_API Dataset read_images(const Source& source, const ReadOptions& options = {});

/// A line for each typed column, with its name, kind and values, or one for an alignment.
BNDBM_API std::vector<std::string> describe_columns(const Schema& schema);

struct Labels {
  std::vector<std::string> names;  ///< One for each row. An empty one, or such as "NA", is none.
  ReadReport report;
};

/// The labels of `data`: those in `file`, or with none its label column. If both files have ids,
/// the labels are joined to the rows by those.
BNDBM_API Labels labels_for(const Dataset& data, const std::optional<std::filesystem::path>& file,
                            const ReadOptions& options = {});

/// Reads the labels of `count` rows from a file with one column, as they stand there.
BNDBM_API std::vector<std::string> read_labels(const std::filesystem::path& path, int64_t count);

/// Writes [rows, columns] as `.npy` or `.csv`, atomically. Only CSV has a header of `columns`.
BNDBM_API void write_data(const at::Tensor& rows, const std::filesystem::path& path,
                          const std::vector<std::string>& columns = {});

/// Writes rows in [0, 1] as a PNG grid, atomically. With no `image_shape` the images are square.
BNDBM_API void write_image_grid(const at::Tensor& rows, const std::filesystem::path& path,
                                const std::vector<int64_t>& image_shape = {});

}  // namespace bndbm
