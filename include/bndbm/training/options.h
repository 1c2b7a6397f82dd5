#pragma once

#include <torch/arg.h>

#include <cstdint>
#include <functional>
#include <optional>

namespace bndbm {

/// How the rate falls from its full value over one call of `fit`.
enum class Schedule : uint8_t { Linear, Cosine, Constant };

/// Where the model's side of the gradient comes from.
enum class NegativePhase : uint8_t {
  Persistent,     ///< PCD: Gibbs chains that live on from step to step.
  Contrastive,    ///< CD-k: chains that start at the batch.
  Probabilities,  ///< CD-prob: the same, passing probabilities in place of samples.
  Tempering,      ///< Persistent chains that exchange states with hotter ones.
};

struct Progress {
  int64_t epoch = 0;  ///< Counted from 1.
  int64_t epochs = 0;
  int64_t step = 0;  ///< Steps done, over all epochs.
  int64_t steps = 0;
  double learning_rate = 0;
  bool ends_epoch = false;
  int64_t pretraining_layer = 0;  ///< The hidden layer being pretrained, or 0.
};

/// Options left unset take the values of the model's recipe, which docs/model.md lists.
struct TrainOptions {
  /// By default 10, or on small data as many as make 3,000 steps.
  TORCH_ARG(std::optional<int64_t>, epochs);
  TORCH_ARG(int64_t, batch_size) = 100;
  TORCH_ARG(int64_t, chains) = 100;
  TORCH_ARG(std::optional<double>, learning_rate);
  TORCH_ARG(std::optional<Schedule>, schedule);
  TORCH_ARG(double, momentum) = 0;
  /// Applies to weights, not to biases or normalization.
  TORCH_ARG(double, weight_decay) = 0;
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
  /// Lets the chains use 16-bit weights, each within 1/256 of the true one.
  TORCH_ARG(bool, narrow) = true;
  /// Called after every step of `fit`.
  TORCH_ARG(std::function<void(const Progress&)>, on_progress);
};

}  // namespace bndbm
