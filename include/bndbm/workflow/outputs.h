// What a model makes of a data set, written a few rows at a time. The extension of `out` chooses
// the format, and the file is replaced atomically.
#pragma once

#include <bndbm/measures/likelihood.h>
#include <bndbm/nn/complete.h>
#include <bndbm/workflow/inputs.h>

namespace bndbm {

/// Throws, before any work is done, if `out` cannot be written or is one of the `inputs`.
BNDBM_API void check_output(const std::filesystem::path& out,
                            const std::vector<std::filesystem::path>& inputs);

/// The values of a `layer` for each row: "top", "all" side by side, or a number from 1 beside the
/// data.
BNDBM_API at::Tensor features(const AnyModel& model, const Rows& rows,
                              const std::string& layer = "top");

/// "top", or "all" for a convolutional model: the layers that its `forward` gives.
BNDBM_API const char* default_layer(const AnyModel& model);

/// Writes those, or the features of images, and returns their count of columns. With `ids`, CSV
/// gets a header and a first column of the rows' ids or file names, or of their numbers from 1.
BNDBM_API int64_t write_features(const AnyModel& model, const Dataset& data,
                                 const std::filesystem::path& out,
                                 const std::optional<std::string>& layer = {}, bool ids = false);

/// Writes each class's probability, and in CSV the row's id and best label before them. With `ids`,
/// rows that have none get their numbers. Returns the best class numbers.
BNDBM_API at::Tensor write_predictions(const AnyModel& model, const Dataset& data,
                                       const std::filesystem::path& out, bool ids = false);

struct Scored {
  double mean = 0;
  std::optional<LogPartition> log_z = {};  ///< A Boltzmann machine's, which is in all scores alike.
};

/// Writes each row's log-probability as a column `score`, in CSV after the row's id if it has one.
BNDBM_API Scored write_scores(const AnyModel& model, const Examples& data,
                              const std::filesystem::path& out,
                              const std::optional<at::Generator>& generator = {});

/// Writes `couplings` as CSV with the columns `first`, `second` and `strength`, strongest first. A
/// column with no name has its number from 1. Returns the count of pairs.
BNDBM_API int64_t write_couplings(const DBM& model, const std::filesystem::path& out,
                                  const std::optional<at::Generator>& generator = {});

struct Completed {
  int64_t rows = 0;
  int64_t filled_cells = 0;
  ReadReport report = {};
};

/// Writes the file `data` again, in its own scale and layout, with its gaps filled by `complete`.
/// Unless they are drawn, typed gaps get their likeliest state or their mean number.
BNDBM_API Completed complete_file(const DBM& model, const std::filesystem::path& data,
                                  const std::filesystem::path& out, const ReadOptions& reading = {},
                                  const CompleteOptions& options = {},
                                  const std::optional<at::Generator>& generator = {});

struct SampleOptions {
  using Cells = std::map<std::string, std::string>;

  /// By default 100, or 1 for each row of `inputs`.
  TORCH_ARG(std::optional<int64_t>, count);
  /// The Gibbs sweeps of each of a Boltzmann machine's chains; by default `sample_steps`.
  TORCH_ARG(std::optional<int64_t>, steps);
  /// What a conditional model draws for.
  TORCH_ARG(std::optional<Rows>, inputs);
  /// What a Boltzmann machine's columns hold in every sample, by their names or numbers from 1.
  TORCH_ARG(Cells, given);
};

/// The given steps, or else 2,000, or 100 for chains that start from the model's reservoir.
BNDBM_API int64_t sample_steps(const DBM& model, const SampleOptions& options);

/// Writes samples, or in a `.png` grid their probabilities. Typed columns go to `.csv`, and
/// sequences also to `.fasta`. Returns their count.
BNDBM_API int64_t write_samples(const AnyModel& model, const std::filesystem::path& out,
                                const SampleOptions& options = {},
                                const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
