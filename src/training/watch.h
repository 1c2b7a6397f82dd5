// What lets a run tune itself: it holds out rows, follows their likelihood, keeps the best state
// and goes back to that when it diverges. docs/training.md has the rules.
#pragma once

#include "src/training/loop.h"

namespace bndbm {

/// Log-likelihoods of a model as it is now.
struct Figures {
  at::Tensor held_out;  ///< Of each such row, float64.
  double learned = 0;   ///< The mean of some training rows.
  double error = 0;     ///< Of the log Z that is in both.
};

/// What a watch asks of a model. Both may throw `Divergence`.
struct Subject {
  /// A `thorough` measure takes longer, and owes nothing to the earlier ones.
  std::function<Figures(bool thorough)> measure;
  std::function<void()> check_at_end;
  bool is_new = true;
  /// Drops what the memory has learned about the model, when going back has not helped.
  std::function<void()> forget = {};
};

class Watch {
 public:
  /// Splits the `rows` of a loop that has begun. `given` are the user's own options.
  Watch(torch::nn::Module& model, Loop& loop, const TrainOptions& given, bool tunes, int64_t rows);

  /// The held-out rows of `data`, or those of `valid` in their place. Where there are none, the
  /// `learned` ones stand in.
  [[nodiscard]] at::Tensor held_out(const Rows& data, const std::optional<Rows>& valid) const;
  /// Some of the rows that the model learns from.
  [[nodiscard]] at::Tensor learned(const Rows& data) const;
  /// How much each row of the data counts in training, which is 0 if it is held out.
  [[nodiscard]] at::Tensor row_weights() const;
  /// The mean of a figure of each held-out row, or of the first few.
  [[nodiscard]] double mean(const at::Tensor& figures) const;

  /// As `Loop::run`, but the model ends in its best state.
  bool run(Phase phase, const Subject& subject);

  [[nodiscard]] bool owes_verdict() const { return tunes_ || given_.on_verdict(); }
  /// All of the verdict that does not depend on the kind of model.
  [[nodiscard]] Verdict verdict() const;

 private:
  void split();
  [[nodiscard]] double number(const std::string& name) const;
  void set(const std::string& name, double value);
  [[nodiscard]] Figures agreed(const Figures& figures) const;
  [[nodiscard]] double spread(const at::Tensor& figures) const;

  bool after_step(const Phase& phase, const Subject& subject, Progress& progress);
  bool judge(const Figures& now, Progress& progress);
  bool recover(const std::string& symptom, Progress& progress);
  void settle(const Subject& subject, const Progress& progress);
  void remember();
  void go_back();

  torch::nn::Module& model_;
  Loop& loop_;
  const TrainOptions& given_;
  bool tunes_;
  int64_t rows_;
  at::Tensor held_numbers_;
  at::Tensor held_weights_;
};

}  // namespace bndbm
