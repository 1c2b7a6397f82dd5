// Models and data as the subcommands take them in. Errors name the file.
#pragma once

#include "src/cli/command.h"
#include "src/io/any_model.h"
#include "src/nn/input.h"

namespace bndbm::cli {

/// The model on `device`, treating grey values as `binarize` says if that is set.
AnyModel load_model(const std::string& path, at::Device device,
                    std::optional<Binarize> binarize = {});
DBM load_dbm(const std::string& path, at::Device device, std::optional<Binarize> binarize = {});

/// What is asked of a table: nothing but a range before there is a model.
struct Schema {
  ValueRange range = {};
  std::optional<int64_t> width = {};
  std::vector<std::string> columns = {};
};

Schema schema_of(const DBMOptions& model, ValueRange range = {});

/// A directed model's inputs and outputs.
std::pair<Schema, Schema> schemas_of(const SBNImpl& model);
std::pair<Schema, Schema> schemas_of(const GaussianNetworkImpl& model);

/// The place in `names` of each of `wanted`, in any letter case. Empty if they are in order
/// already, or if either side has no names.
std::vector<int64_t> column_order(const std::vector<std::string>& names,
                                  const std::vector<std::string>& wanted);

/// Reads rows, and puts named columns in the schema's order. `columns` stay those of the file.
Dataset read_rows(const std::string& path, const ReadOptions& options, const Schema& schema = {});

struct Examples {
  Dataset inputs;
  Dataset outputs;
};

/// `targets` is a file, or names columns of the data. By default it is the columns of `outputs`.
Examples read_examples(const std::string& path, const std::optional<std::string>& targets,
                       const ReadOptions& options, const std::pair<Schema, Schema>& schemas);

/// The rows that a model's `forward` takes. A conditional model's target columns may be among them.
Dataset read_inputs(const AnyModel& model, const std::string& path, const ReadOptions& options);

constexpr const char* kTargetsHelp =
    "What a conditional model predicts: a file, or names of DATA's columns";

/// Throws before any work is done if `path` cannot be written, or is one of the `inputs`.
void check_output(const std::string& path, const std::vector<std::string>& inputs);

}  // namespace bndbm::cli
