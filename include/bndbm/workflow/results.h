// What a model makes of a data set, in memory. workflow/outputs.h writes the same to files.
#pragma once

#include <bndbm/measures/likelihood.h>
#include <bndbm/nn/complete.h>
#include <bndbm/workflow/inputs.h>

namespace bndbm {

/// The values of a `layer` for each row: "top", "all" side by side, or a number from 1 beside the
/// data.
BNDBM_API at::Tensor features(const AnyModel& model, const Rows& rows,
                              const std::string& layer = "top");

/// The same for what `read_inputs` gives, which may be pictures. By default the `default_layer`.
BNDBM_API at::Tensor features(const AnyModel& model, const Dataset& data,
                              const std::optional<std::string>& layer = {},
                              const OnRows& on_rows = {});

/// A handle to the same tensors, with `DBMOptions::narrow` on if the model is a DBM. Others have no
/// narrow form, and stay exact.
BNDBM_API AnyModel narrowed(const AnyModel& model);

/// "top", or "all" for a convolutional model: the layers that its `forward` gives.
BNDBM_API const char* default_layer(const AnyModel& model);

/// A classifier's probability of each class, [rows, classes].
BNDBM_API at::Tensor class_probabilities(const AnyModel& model, const Dataset& data,
                                         const OnRows& on_rows = {});

struct Scored {
  double mean = 0;
  std::optional<LogPartition> log_z = {};  ///< A Boltzmann machine's, which is in all scores alike.
  at::Tensor rows = {};                    ///< Each row's score, float64.
};

/// Each row's log-probability: higher is likelier.
BNDBM_API Scored scores(const AnyModel& model, const Examples& data, const OnRows& on_rows = {},
                        const std::optional<at::Generator>& generator = {});

struct Filled {
  Data data;
  ReadReport report = {};
};

/// The `data` again, in its own form and scale, with its gaps filled by `complete`. Unless they are
/// drawn, typed gaps get their likeliest state or their mean number. Columns that the model does
/// not use keep their gaps.
BNDBM_API Filled complete_data(const DBM& model, const Data& data, const ReadOptions& reading = {},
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
  /// Called as a Boltzmann machine's samples are drawn.
  TORCH_ARG(OnRows, on_rows);
};

/// The given steps, or else 2,000, or 100 for chains that start from the model's reservoir.
BNDBM_API int64_t sample_steps(const DBM& model, const SampleOptions& options);

/// Samples in the form of the model's data: a frame of typed columns, sequences, or a tensor.
BNDBM_API Data draw_samples(const AnyModel& model, const SampleOptions& options = {},
                            const std::optional<at::Generator>& generator = {});

}  // namespace bndbm
