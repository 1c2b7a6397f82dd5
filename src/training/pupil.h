// What fine-tuning needs of a classifier of any kind, and of its data.
#pragma once

#include <bndbm/training/finetune.h>

#include "src/nn/checked.h"
#include "src/storage/stored.h"

namespace bndbm {

/// Its methods take the numbers of rows.
class Pupil {
 public:
  virtual ~Pupil() = default;

  /// Comes first, and may change the classifier's shape.
  virtual void prepare(const FinetuneOptions& options, bool tunes, int64_t labelled) = 0;
  [[nodiscard]] virtual int64_t default_epochs(const TrainOptions& options, int64_t rows) const = 0;
  [[nodiscard]] virtual Json description() const = 0;
  /// Rows that change if the data does.
  [[nodiscard]] virtual Rows digest() const = 0;

  /// Fits the head to rows that are in a random order. Call it without grad mode.
  virtual void start_linearly(const at::Tensor& numbers, const at::Tensor& labels) = 0;
  [[nodiscard]] virtual at::Tensor logits(const at::Tensor& numbers,
                                          const std::optional<checked::Dropout>& dropout) const = 0;

  std::shared_ptr<torch::nn::Module> model;
  torch::nn::Linear head = nullptr;
  std::vector<Layer> hidden;
  /// How many rows' graph should be held at once.
  int64_t rows_in_a_graph = std::numeric_limits<int32_t>::max();
};

/// `finetune`, for a pupil with so many rows.
FinetuneResult teach(Pupil& pupil, int64_t rows, const at::Tensor& labels,
                     const FinetuneOptions& options, RandomKey key);

}  // namespace bndbm
