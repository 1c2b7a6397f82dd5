#pragma once

#include <bndbm/nn/classifier.h>
#include <bndbm/nn/conv.h>
#include <bndbm/nn/rows.h>
#include <bndbm/training/options.h>

namespace bndbm {

struct FinetuneOptions {
  /// By default 30, or on small data as many as make 3,000 steps. For a `ConvClassifier`, as many
  /// as show it 30,000 images, but 30 at most.
  TORCH_ARG(std::optional<int64_t>, epochs);
  TORCH_ARG(int64_t, batch_size) = 100;
  /// AdamW's, which falls linearly to 0.
  TORCH_ARG(double, learning_rate) = 0.003;
  TORCH_ARG(double, weight_decay) = 0;
  /// The share of hidden units left out for each row.
  TORCH_ARG(double, dropout) = 0.2;
  /// The same for its values.
  TORCH_ARG(double, input_dropout) = 0;
  /// The share of each label that is spread over all classes. It makes probabilities too timid.
  TORCH_ARG(double, label_smoothing) = 0;
  /// The share of each class that is held out to choose the best epoch. With 0, the last is kept.
  TORCH_ARG(double, validation) = 0.1;
  /// Training stops after so many epochs without a better one: by default, a third of all.
  TORCH_ARG(std::optional<int64_t>, patience);
  /// Whether it starts from a fitted linear head, frees one layer after another from the top, and
  /// keeps what they learn only if the held-out rows support it. By default it does.
  TORCH_ARG(std::optional<bool>, tuning);
  /// Whether tuning raises the logits of rare classes, at a cost of about 1.4 points of accuracy
  /// at most.
  TORCH_ARG(bool, balance) = true;
  /// Whether tuning may reshape the classifier: give it shortcuts and, with 5,000 labels or more,
  /// only 2 mean-field passes.
  TORCH_ARG(bool, reshape) = false;
  /// The passes that the classifier is to have, whatever it had.
  TORCH_ARG(std::optional<int64_t>, mean_field_steps);
  /// These four are as in `TrainOptions`.
  TORCH_ARG(std::optional<CheckpointOptions>, checkpoint);
  TORCH_ARG(Group, group);
  TORCH_ARG(std::function<void(const Progress&)>, on_progress);
  TORCH_ARG(std::function<bool()>, should_stop);
};

struct FinetuneResult {
  bool finished = false;                 ///< False if `should_stop` ended the run.
  int64_t epochs = 0;                    ///< Those that were run.
  int64_t best_epoch = 0;                ///< 0 if the linear start was best.
  at::Tensor valid_rows;                 ///< The numbers of the rows that were held out.
  std::optional<double> valid_accuracy;  ///< The best epoch's, in percent.
  int64_t unlabelled_rows = 0;  ///< Those that were left out, because their label is `kMissing`.
  /// For each class, the percentage of its held-out rows that are found. NaN where there are none.
  std::vector<double> valid_recalls = {};
  std::vector<double> class_offsets = {};  ///< What `balance` has added to each logit.
};

/// Minimizes the cross-entropy of `labels`, class numbers [rows], and leaves the classifier with
/// the weights of its best epoch. Throws if the run diverges.
BNDBM_API FinetuneResult finetune(Classifier model, const Rows& data, const at::Tensor& labels,
                                  const FinetuneOptions& options = {},
                                  const std::optional<at::Generator>& generator = {});

/// The same for images, each of which it sees moved by a few pixels.
BNDBM_API FinetuneResult finetune(ConvClassifier model, const Images& images,
                                  const at::Tensor& labels, const FinetuneOptions& options = {},
                                  const std::optional<at::Generator>& generator = {});

/// How often each true class (row) was guessed as each class (column), int64 [classes, classes].
/// Rows whose label is `kMissing` are left out.
BNDBM_API at::Tensor confusion_matrix(const at::Tensor& labels, const at::Tensor& guesses,
                                      int64_t classes);

/// The percentage of each class's rows that were guessed right, from such a matrix. NaN for no
/// rows.
BNDBM_API std::vector<double> recalls(const at::Tensor& confusion);

}  // namespace bndbm
