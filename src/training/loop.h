// The loop that all kinds of training share: shuffled batches, the rate's schedule, checkpoints,
// stopping, and keeping the ranks of a group in step.
#pragma once

#include <bndbm/training/options.h>

#include <chrono>
#include <unordered_map>

#include "src/storage/file.h"
#include "src/training/checkpoint.h"
#include "src/training/group.h"

namespace bndbm {

constexpr int64_t kStepsBetweenChecks = 100;
constexpr int64_t kFewestEpochs = 10;
constexpr int64_t kFewestSteps = 3000;

double rate_factor(Schedule schedule, double share_done);

/// The epochs that `options` names, or else at least `fewest` and as many as make so many `steps`.
int64_t epochs_for(const TrainOptions& options, int64_t rows, int64_t fewest,
                   int64_t steps = kFewestSteps);

/// `options` with this learning rate and a linear schedule, unless it has its own.
TrainOptions with_defaults(TrainOptions options, double learning_rate);

/// A generator whose draws follow from the key.
at::Generator generator_for(RandomKey key);

/// The numbers from 0 to `count` - 1 in a random order.
at::Tensor shuffled(int64_t count, RandomKey key);

/// The share of the rate for a `batch` of so many rows: a short last one is noisier.
inline double batch_share(int64_t batch, int64_t rows, int64_t batch_size) {
  return static_cast<double>(batch) / static_cast<double>(std::min(batch_size, rows));
}

/// Throws unless an option is finite and at least `least`.
void check_at_least(const char* name, double value, double least);

struct Batch {
  at::Tensor numbers;  ///< Of this rank's rows.
  Shard shard;         ///< Their place in the whole batch.
  double rate;
  double share_done = 0;  ///< Of the phase.
};

/// Epochs over some rows: a call of `fit`, or the pretraining of one layer before it.
struct Phase {
  int64_t rows = 0;
  int64_t epochs = 0;
  RandomKey order;
  /// Calls `Loop::sum` once.
  std::function<void(const Batch&)> step;
  /// Throws if the run has diverged. It is called now and then, and before each checkpoint.
  std::function<void()> check = {};
  /// Returns whether the phase should go on.
  std::function<bool(Progress&)> end_epoch = {};
  int64_t pretraining_layer = 0;
  /// Takes over the regular checks. It is called after each step, may set the memory back to an
  /// earlier one, and returns whether the phase should go on.
  std::function<bool(Progress&)> watch = {};
};

class Loop {
 public:
  /// `options` has a learning rate and a schedule. `model` outlives the loop.
  Loop(torch::nn::Module& model, TrainOptions options, RandomKey key);

  /// Whether a call of `fit` tunes itself: as the options say, or else as the run that it resumes
  /// did, or else by default. Comes before `begin`.
  bool decide_tuning(bool by_default);

  /// Replaces the options by some that suit the data of that call.
  void replan(TrainOptions options);

  /// Starts a call of `fit`: takes up its checkpoint or rank 0's state. `settings` are what the run
  /// depends on besides the shared options and `data`. Returns whether it resumes.
  bool begin(const Json& settings, const std::vector<Rows>& data);

  /// Lets another run have the checkpoint, as the end of the loop's life does.
  void end();

  /// Gives every rank the model and the memory of rank 0, for a loop that is the user's.
  void synchronize();

  /// Takes the steps of `phase` that are not yet done. Returns false if it was told to stop.
  bool run(const Phase& phase);

  /// Sums a step's tensors over the ranks. Their requests to save or stop travel along.
  void sum(std::vector<at::Tensor*> tensors);

  /// The tensor of some `kind` that the memory keeps for a parameter: zeros like it at first.
  at::Tensor kept(const std::string& kind, const at::Tensor& parameter);

  /// Whether this call of `fit` has taken up a checkpoint.
  [[nodiscard]] bool resumes() const { return resumes_; }
  [[nodiscard]] const TrainOptions& options() const { return options_; }

  /// The factor on the learning rate, which the memory keeps.
  [[nodiscard]] double pace() const;
  void set_pace(double pace);

  Memory memory;
  /// The numbers of the rows that the phases go through, if some are held out.
  at::Tensor learned_rows;

 private:
  struct Requests {
    bool save = false;
    bool stop = false;
  };

  [[nodiscard]] Requests own_requests() const;
  [[nodiscard]] std::string snapshot() const;
  void restore(std::string_view bytes);
  [[nodiscard]] std::string read_checkpoint();
  const std::string& checkpoint_to_resume();
  void save();
  [[nodiscard]] at::Tensor order_of(const Phase& phase, int64_t epoch) const;
  void end_step(const Phase& phase, Progress& progress);

  torch::nn::Module& model_;
  TrainOptions options_;
  std::unordered_map<const c10::TensorImpl*, std::string> names_;
  Settings settings_;
  std::optional<WriterLock> lock_;
  std::optional<std::string> checkpoint_bytes_;
  bool resumes_ = false;
  bool tunes_ = false;
  Requests requests_;
  std::chrono::steady_clock::time_point saved_at_;
};

}  // namespace bndbm
