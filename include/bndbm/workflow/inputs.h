// Data as a model takes it: matched to its schema, and checked once. Errors name the source.
#pragma once

#include <bndbm/io/data.h>
#include <bndbm/io/model.h>

namespace bndbm {

/// Whether the model draws and scores outputs given inputs.
BNDBM_API bool is_conditional(const AnyModel& model);

/// The rows that the model's `forward` takes. Named columns are put in the model's order, and those
/// that it does not know are ignored and reported.
BNDBM_API Dataset read_inputs(const AnyModel& model, const Source& source,
                              const ReadOptions& options = {});

/// Whether what `read_inputs` made of the `source` has labels by which to judge the classifier.
/// Subfolders may be there for any reason, so they count only if they all name its classes.
BNDBM_API bool has_labels_for(const AnyModel& classifier, const Source& source,
                              const Dataset& data);

/// Adds to the report of the data of `read_images` how many the model resizes or makes grey, as
/// `read_inputs` does for a convolutional model. Throws if it cannot take them.
BNDBM_API void note_conversions(const ConvOptions& model, Dataset& data);

/// Those rows with the weights that `read_training_data` would give them, to train the model
/// further.
BNDBM_API Dataset read_training_data_for(const DBM& model, const Source& source,
                                         const ReadOptions& options = {});

/// Where a conditional model's outputs are: in a source of their own, or in columns of the data.
struct Targets {
  std::optional<Source> source = {};
  std::vector<std::string> columns = {};

  [[nodiscard]] bool empty() const { return !source && columns.empty(); }
};

/// What a model learns from or is scored on. Unless it is conditional, `inputs` have no columns.
struct Examples {
  Dataset inputs;
  Dataset outputs;
};

/// Examples for a model that is yet to be made, whose values must lie in the `range`.
BNDBM_API Examples read_examples(const Source& source, const Targets& targets = {},
                                 const ReadOptions& options = {}, ValueRange range = {});

/// Examples for `model`. With no `targets`, a conditional one finds them by the names that it
/// knows.
BNDBM_API Examples read_examples_for(const AnyModel& model, const Source& source,
                                     const Targets& targets = {}, const ReadOptions& options = {});

}  // namespace bndbm
