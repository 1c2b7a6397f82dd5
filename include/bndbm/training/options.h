#pragma once

#include <ATen/core/Tensor.h>
#include <bndbm/nn/rows.h>
#include <bndbm/training/verdict.h>
#include <torch/arg.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

namespace bndbm {

/// How the rate falls from its full value over one call of `fit`.
enum class Schedule : uint8_t { Linear, Cosine, Constant };

/// Where the model's side of a DBM's gradient comes from.
enum class NegativePhase : uint8_t {
  Persistent,     ///< PCD: Gibbs chains that live on from step to step.
  Contrastive,    ///< CD-k: chains that start at the batch.
  Probabilities,  ///< CD-prob: the same, passing probabilities in place of samples.
  Tempering,      ///< Persistent chains that exchange states with hotter ones.
  Trajectory,     ///< Persistent chains that exchange states with an earlier state of the model.
};

/// How a gradient passes through a Gaussian layer's samples.
enum class Estimator : uint8_t {
  Reparameterization,  ///< Through mean + deviation * noise.
  BonnetPrice,  ///< To the mean by first derivatives, and to the variance by second derivatives.
};

struct Progress {
  int64_t epoch = 0;  ///< Counted from 1.
  int64_t epochs = 0;
  int64_t step = 0;  ///< Steps done, over all epochs.
  int64_t steps = 0;
  double learning_rate = 0;
  bool ends_epoch = false;
  int64_t pretraining_layer = 0;         ///< The hidden layer being pretrained, or 0.
  std::optional<double> valid_accuracy;  ///< In percent, at the end of an epoch of fine-tuning.
  /// The held-out rows' mean log-likelihood, at the steps that measure it.
  std::optional<double> held_out = {};
  std::string note = {};  ///< What happened, if the run has gone back to an earlier step.
};

/// A file from which a run goes on to exactly the tensors that it would have reached unbroken.
struct CheckpointOptions {
  using Tags = std::map<std::string, std::string>;

  explicit CheckpointOptions(std::filesystem::path path) : path_(std::move(path)) {}

  TORCH_ARG(std::filesystem::path, path);
  /// The time between writes. It is also written when the run stops or ends.
  TORCH_ARG(double, seconds) = 60;
  /// Goes on from the file if there is one. Without this, only that of a finished run is replaced.
  TORCH_ARG(bool, resume) = false;
  /// Settings of your own that a resumed run must share, as it must the data and the options.
  TORCH_ARG(Tags, tags);
};

/// Processes that train one model together. Each is given the same rows, and works on its share of
/// every batch and of the chains.
struct Group {
  int64_t rank = 0;
  int64_t size = 1;
  /// Replaces a contiguous floating-point tensor, in place, by its sum over all ranks.
  std::function<void(const at::Tensor&)> all_reduce;
};

/// Options left unset follow from the model and the data, as docs/training.md says.
struct TrainOptions {
  /// By default 10, or on small data as many as make 3,000 steps.
  TORCH_ARG(std::optional<int64_t>, epochs);
  TORCH_ARG(int64_t, batch_size) = 100;
  TORCH_ARG(std::optional<double>, learning_rate);
  TORCH_ARG(std::optional<Schedule>, schedule);

 public:
  /// The L2 penalty, which applies to weights and not to biases or normalization. It reads as 0
  /// while it is unset.
  TrainOptions& weight_decay(double value) {
    weight_decay_ = value;
    sets_weight_decay_ = true;
    return *this;
  }
  [[nodiscard]] const double& weight_decay() const noexcept { return weight_decay_; }
  double& weight_decay() noexcept { return weight_decay_; }
  [[nodiscard]] bool has_weight_decay() const { return sets_weight_decay_ || weight_decay_ != 0; }

 private:
  double weight_decay_ = 0;
  bool sets_weight_decay_ = false;

  /// Whether `fit` suits the unset options to the data, follows the likelihood of held-out rows and
  /// keeps the best state. By default it does, but not for the `paper` recipe.
  TORCH_ARG(std::optional<bool>, tuning);
  /// The share of the rows that tuning holds out. By default a twentieth, from 50 to 1,000 rows.
  TORCH_ARG(std::optional<double>, validation);
  /// Held-out rows of your own in the place of those, and for a conditional model their inputs.
  TORCH_ARG(std::optional<Rows>, valid);
  TORCH_ARG(std::optional<Rows>, valid_inputs);
  /// Called as `fit` ends. Without it, a model that loses to its control raises a warning.
  TORCH_ARG(std::function<void(const Verdict&)>, on_verdict);
  /// How much each row of `fit` counts, [rows]. An epoch takes rows in proportion to these.
  TORCH_ARG(at::Tensor, row_weights);
  TORCH_ARG(std::optional<CheckpointOptions>, checkpoint);
  TORCH_ARG(Group, group);
  /// Called after every step of `fit`.
  TORCH_ARG(std::function<void(const Progress&)>, on_progress);
  /// Asked at every step of `fit`, which returns false, after writing its checkpoint, if it says
  /// so.
  TORCH_ARG(std::function<bool()>, should_stop);

  // For Boltzmann machines:
  TORCH_ARG(int64_t, chains) = 100;
  TORCH_ARG(double, momentum) = 0;
  /// The L1 penalty on the first weights.
  TORCH_ARG(std::optional<double>, l1);
  /// Whether those and the biases beside them learn by Adam, which eases a strong `l1`. By default
  /// only the weights of softmax groups do, and they must.
  TORCH_ARG(std::optional<bool>, adam);
  /// A factor on their rate while `learning_rate` is unset.
  TORCH_ARG(double, first_rate_factor) = 1;
  /// Whether weights between hidden layers follow their orthogonalized momentum.
  TORCH_ARG(std::optional<bool>, orthogonalize);
  /// By default, as many as the model's inference takes.
  TORCH_ARG(std::optional<int64_t>, mean_field_steps);
  TORCH_ARG(int64_t, gibbs_steps) = 10;
  TORCH_ARG(NegativePhase, negative_phase) = NegativePhase::Persistent;
  /// The ladder of `NegativePhase::Tempering`, with `chains` chains on each rung.
  TORCH_ARG(int64_t, temperatures) = 10;
  /// Epochs of greedy pretraining for each layer of a new model.
  TORCH_ARG(int64_t, pretrain_epochs) = 0;
  /// Lets a CPU round to 8 or 16 bits in the chains, in mean-field and in the gradient. The
  /// parameters stay float32. docs/architecture.md has the bounds.
  TORCH_ARG(bool, narrow) = true;

  // For directed models:
  /// Draws of the hidden layers for each row.
  TORCH_ARG(std::optional<int64_t>, samples);
  TORCH_ARG(Estimator, estimator) = Estimator::Reparameterization;
};

/// The epochs that `fit` plans for so many whole rows.
BNDBM_API int64_t planned_epochs(const TrainOptions& options, int64_t rows);

}  // namespace bndbm
