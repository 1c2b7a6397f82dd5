// What a model makes of a data set, written a few rows at a time. The extension of `out` chooses
// the format, and the file is replaced atomically.
#pragma once

#include <bndbm/workflow/results.h>

namespace bndbm {

/// Throws, before any work is done, if `out` cannot be written or is one of the `inputs`.
BNDBM_API void check_output(const std::filesystem::path& out,
                            const std::vector<std::filesystem::path>& inputs);

/// Writes `features`, and returns their count of columns. With `ids`, CSV
/// gets a header and a first column of the rows' ids or file names, or of their numbers from 1.
BNDBM_API int64_t write_features(const AnyModel& model, const Dataset& data,
                                 const std::filesystem::path& out,
                                 const std::optional<std::string>& layer = {}, bool ids = false);

/// Writes each class's probability, and in CSV the row's id and best label before them. With `ids`,
/// rows that have none get their numbers. Returns the best class numbers.
BNDBM_API at::Tensor write_predictions(const AnyModel& model, const Dataset& data,
                                       const std::filesystem::path& out, bool ids = false);

/// Writes `scores` as a column `score`, in CSV after the row's id if it has one.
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

/// Writes samples, or in a `.png` grid their probabilities. Typed columns go to `.csv`, and
/// sequences also to `.fasta`. Returns their count.
BNDBM_API int64_t write_samples(const AnyModel& model, const std::filesystem::path& out,
                                const SampleOptions& options = {},
                                const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
