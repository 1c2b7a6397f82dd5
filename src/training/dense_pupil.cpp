// Fine-tuning of a `Classifier`.
#include "src/nn/description.h"
#include "src/nn/input.h"
#include "src/training/linear_start.h"
#include "src/training/loop.h"
#include "src/training/pupil.h"

namespace bndbm {
namespace {

class DensePupil final : public Pupil {
 public:
  DensePupil(Classifier classifier, Rows data)
      : classifier_(std::move(classifier)), data_(std::move(data)) {
    model = classifier_.ptr();
    head = classifier_->head;
    hidden = classifier_->hidden;
  }

  void prepare(const FinetuneOptions& options, bool tunes, int64_t labelled) override {
    // With so many labels all layers learn, and then more passes add nothing.
    constexpr int64_t kManyLabels = 5000;
    int64_t& passes = classifier_->options.body().mean_field_steps();
    if (tunes && options.reshape()) {
      classifier_->add_shortcuts();
      const bool all_learn = hidden.front()->weight.requires_grad();
      passes = labelled >= kManyLabels && all_learn ? std::min<int64_t>(passes, 2) : passes;
    }
    passes = options.mean_field_steps().value_or(passes);
  }

  int64_t default_epochs(const TrainOptions& options, int64_t rows) const override {
    constexpr int64_t kFewestFinetuningEpochs = 30;
    return epochs_for(options, rows, kFewestFinetuningEpochs);
  }

  Json description() const override { return describe(*classifier_); }
  Rows digest() const override { return data_; }

  void start_linearly(const at::Tensor& numbers, const at::Tensor& labels) override {
    bndbm::start_linearly(*classifier_, data_, numbers, labels);
  }

  at::Tensor logits(const at::Tensor& numbers,
                    const std::optional<checked::Dropout>& dropout) const override {
    return checked::logits(*classifier_, data_.take(numbers), dropout);
  }

 private:
  Classifier classifier_;
  Rows data_;
};

}  // namespace

FinetuneResult finetune(Classifier model, const Rows& data, const at::Tensor& labels,
                        const FinetuneOptions& options,
                        const std::optional<at::Generator>& generator) {
  TORCH_CHECK(data.size() > 0, "there are no rows to train on");
  check_rows(model->options.body(), data);
  DensePupil pupil(std::move(model), data);
  return teach(pupil, data.size(), labels, options, RandomKey::from(generator));
}

}  // namespace bndbm
