#include <fmt/format.h>

#include "src/nn/input.h"
#include "src/training/adam.h"
#include "src/training/divergence.h"
#include "src/training/pupil.h"
#include "src/training/rare_classes.h"
#include "torch_ops/guards.h"
#include "torch_ops/transfer.h"

namespace bndbm {
namespace {

constexpr int64_t kRowsJudged = 2000;
enum FinetuningPurpose : uint8_t { kSplit, kFinetuningOrder, kDropout };

void check_classes(const at::Tensor& labels, int64_t rows, int64_t classes) {
  TORCH_CHECK(labels.sizes().equals({rows}) && !labels.is_floating_point(),
              "expected a whole class number for each of ", rows, " rows, got ", labels.dtype(),
              " ", labels.sizes());
  const at::Tensor numbers = labels.to(at::kLong);
  TORCH_CHECK((((numbers >= 0) & (numbers < classes)) | (numbers == kMissing)).all().item<bool>(),
              "expected class numbers from 0 to ", classes - 1);
}

TrainOptions as_training(const FinetuneOptions& options) {
  check_at_least("mean_field_steps", options.mean_field_steps().value_or(1), 1);
  check_at_least("a patience", options.patience().value_or(1), 1);
  for (const double share : {options.dropout(), options.input_dropout(), options.label_smoothing(),
                             options.validation()}) {
    TORCH_CHECK(share >= 0 && share < 1,
                "expected dropouts, label_smoothing and validation in [0, 1), got ", share);
  }
  return TrainOptions()
      .epochs(options.epochs())
      .batch_size(options.batch_size())
      .learning_rate(options.learning_rate())
      .schedule(Schedule::Linear)
      .weight_decay(options.weight_decay())
      .tuning(options.tuning())
      .checkpoint(options.checkpoint())
      .group(options.group())
      .on_progress(options.on_progress())
      .should_stop(options.should_stop());
}

// How many of each class are held out. Each keeps a row to learn from.
at::Tensor held_out_counts(const at::Tensor& labels, double share) {
  const at::Tensor counts = labels.masked_select(labels >= 0).bincount();
  return at::minimum((counts.to(at::kDouble) * share).round().to(at::kLong),
                     (counts - 1).clamp_min(0));
}

std::vector<double> numbers_in(const at::Tensor& tensor) {
  const at::Tensor values = tensor.to(at::kCPU, at::kDouble).contiguous();
  return c10::ArrayRef(values.const_data_ptr<double>(), values.numel()).vec();
}

// Whether the mean of some paired differences is so many standard errors above 0.
bool is_significant(const at::Tensor& lead, double errors) {
  return lead.numel() > 1 &&
         (lead.mean() > errors * lead.std() / std::sqrt(lead.numel())).item<bool>();
}

class Finetuning {
 public:
  Finetuning(Pupil& pupil, const at::Tensor& labels, const FinetuneOptions& options, RandomKey key)
      : pupil_(pupil),
        model_(pupil.model),
        labels_(labels.to(at::kCPU, at::kLong).contiguous()),
        options_(options),
        loop_(*model_, as_training(options), key),
        tunes_(loop_.decide_tuning(/*by_default=*/true)) {}

  FinetuneResult run() {
    const PlainMath plain_math;
    const at::Tensor held_out = held_out_counts(labels_, options_.validation());
    const auto unlabelled = labels_.eq(kMissing).sum().item<int64_t>();
    TORCH_CHECK(unlabelled < labels_.size(0), "no row has a label");
    const int64_t rows = labels_.size(0) - unlabelled - held_out.sum().item<int64_t>();
    epochs_ = pupil_.default_epochs(loop_.options(), rows);
    batches_ = (rows - 1) / options_.batch_size() + 1;
    patience_ = options_.patience().value_or((epochs_ + 2) / 3);
    pupil_.prepare(options_, tunes_, labels_.size(0) - unlabelled);
    const bool resumes = loop_.begin(settings(), {pupil_.digest(), labels_.unsqueeze(1)});
    split(held_out);
    if (tunes_ && !resumes) {
      start();
    }
    model_->train();
    const bool finished =
        loop_.run({.rows = rows,
                   .epochs = epochs_,
                   .order = loop_.memory.key.fork(kFinetuningOrder),
                   .step = [this](const Batch& batch) { step(batch); },
                   .check = [this] { check_magnitudes(model_->parameters(), INFINITY, rate()); },
                   .end_epoch = [this](Progress& progress) { return validate(progress); }});
    model_->eval();
    const int64_t done = loop_.memory.done / batches_;
    FinetuneResult result{finished, done, done, valid_, {}, unlabelled};
    if (finished) {
      conclude(result);
    }
    return result;
  }

 private:
  struct Score {
    double accuracy;
    double loss;
    int64_t epoch = 0;
  };

  void keep_as(const char* kind) {
    for (const at::Tensor& parameter : model_->parameters()) {
      loop_.kept(kind, parameter).copy_(parameter);
    }
  }

  void take_up(const char* kind) {
    for (const at::Tensor& parameter : model_->parameters()) {
      parameter.copy_(loop_.kept(kind, parameter));
    }
  }

  // A head that has been trained before stays, if it is the better.
  void start() {
    const at::Tensor judged = valid_.numel() > 0 ? valid_ : train_.slice(0, 0, kRowsJudged);
    const double loss = score(judged).loss;
    keep_as("start");
    if (pupil_.head->weight.requires_grad()) {
      pupil_.start_linearly(train_, labels_of(train_));
      loop_.synchronize();
    }
    const bool refits = pupil_.head->weight.requires_grad() &&
                        (loss > std::log(classes()) / 2 || score(judged).loss < loss);
    refits ? keep_as("start") : take_up("start");
    loop_.memory.tensors["refits"] = at::scalar_tensor(refits ? 1 : 0);
  }

  // Whether the model as it is now leads its start by more than chance would explain.
  bool is_supported() {
    const at::Tensor truth = labels_of(valid_);
    const auto figures = [&] {
      const at::Tensor all = logits(valid_);
      return std::pair(all.argmax(1).eq(truth).to(at::kDouble),
                       all.log_softmax(1).gather(1, truth.unsqueeze(1)));
    };
    const auto [right, likelihood] = figures();
    take_up("start");
    const auto [right_before, likelihood_before] = figures();
    return is_significant(right - right_before, 1.5) ||
           (right.sum().ge(right_before.sum()).item<bool>() &&
            is_significant(likelihood - likelihood_before, 3));
  }

  at::Tensor class_offsets() {
    const at::Tensor judged =
        valid_.numel() >= 100 ? valid_ : at::cat({valid_, train_.slice(0, 0, kRowsJudged)});
    return rare_class_offsets(labels_.masked_select(labels_ >= 0).bincount({}, classes()),
                              logits(judged), labels_of(judged)) *
           (tunes_ && options_.balance() && pupil_.head->bias.requires_grad() ? 1 : 0);
  }

  void conclude(FinetuneResult& result) {
    const bool has_best = loop_.memory.tensors.contains("best");
    if (has_best) {
      take_up("best");
      result.best_epoch = best_score().epoch;
    }
    if (result.epochs > 0) {
      const double loss = score(train_.slice(0, 0, 1000)).loss;
      require_health(loss <= 1 + std::log(classes()),
                     fmt::format("guesses are confidently wrong ({:.3g} nats a row)", loss),
                     rate());
    }
    if (tunes_ && has_best) {
      result.best_epoch *= is_supported() ? 1 : 0;
      take_up(result.best_epoch > 0 ? "best" : "start");
    }
    at::Tensor offsets = class_offsets();
    const at::Tensor held_out = valid_.numel() > 0 ? logits(valid_) : at::Tensor();
    // The linear start needs no rows held out, so it gets them back.
    if (tunes_ && result.best_epoch == 0 && valid_.numel() > 0 &&
        loop_.memory.tensors.at("refits").item<bool>()) {
      const at::Tensor all = at::cat({valid_, train_});
      pupil_.start_linearly(all, labels_of(all));
      // The same offsets can cost the new head far more, and the rows that it has seen can flatter
      // it.
      offsets = offsets.minimum(class_offsets());
    }
    result.class_offsets = numbers_in(offsets);
    if (held_out.defined()) {
      const at::Tensor counts =
          confusion_matrix(labels_of(valid_), (held_out + offsets).argmax(1), offsets.size(0));
      result.valid_accuracy =
          100 * (counts.trace().item<double>() / static_cast<double>(valid_.numel()));
      result.valid_recalls = recalls(counts);
    }
    pupil_.head->bias += offsets;
    if (tunes_) {
      loop_.synchronize();
    }
  }

  [[nodiscard]] int64_t classes() const { return pupil_.head->weight.size(0); }
  [[nodiscard]] double rate() const { return options_.learning_rate(); }

  [[nodiscard]] Json settings() const {
    Json all = pupil_.description();
    all.update({{"epochs", epochs_},
                {"dropout", options_.dropout()},
                {"input_dropout", options_.input_dropout()},
                {"label_smoothing", options_.label_smoothing()},
                {"validation", options_.validation()},
                {"patience", patience_},
                {"learning layers", c10::fmap(pupil_.hidden, [](const Layer& layer) {
                   return layer->weight.requires_grad() ? 1 : 0;
                 })}});
    return all;
  }

  void split(const at::Tensor& held_out) {
    const at::Tensor order = shuffled(labels_.size(0), loop_.memory.key.fork(kSplit));
    std::vector<int64_t> left(held_out.const_data_ptr<int64_t>(),
                              held_out.const_data_ptr<int64_t>() + held_out.numel());
    std::vector<int64_t> train;
    std::vector<int64_t> valid;
    for (const int64_t row : c10::ArrayRef(order.const_data_ptr<int64_t>(), order.numel())) {
      if (const int64_t label = labels_.const_data_ptr<int64_t>()[row]; label != kMissing) {
        (left[label]-- > 0 ? valid : train).push_back(row);
      }
    }
    train_ = at::tensor(train);
    valid_ = at::tensor(valid);
  }

  [[nodiscard]] at::Tensor labels_of(const at::Tensor& numbers) const {
    return sent_to(labels_.index_select(0, numbers), pupil_.head->weight.device());
  }

  [[nodiscard]] std::vector<Gradient> gradients_of(const Batch& batch) const {
    const at::AutoGradMode grad_mode(true);
    const RandomKey key = loop_.memory.key.fork(kDropout).fork(loop_.memory.steps);
    checked::Dropout dropout{options_.dropout(), options_.input_dropout(),
                             batch.shard.key(RandomKey::from(generator_for(key)))};
    std::vector<Gradient> sums;
    for (const at::Tensor& numbers :
         train_.index_select(0, batch.numbers).split(pupil_.rows_in_a_graph)) {
      const at::Tensor loss =
          at::cross_entropy_loss(pupil_.logits(numbers, dropout), labels_of(numbers), {},
                                 at::Reduction::Sum, -1, options_.label_smoothing());
      std::vector<Gradient> found = ascents_of(-loss / batch.shard.total, *model_);
      for (size_t index = 0; index < sums.size(); ++index) {
        found[index].ascent = found[index].ascent + sums[index].ascent;
      }
      sums = std::move(found);
      dropout.key.first_row += numbers.size(0);
    }
    return sums;
  }

  void step(const Batch& batch) {
    std::vector<Gradient> found = gradients_of(batch);
    // The top layer learns from the start, and another joins after each twentieth of the run.
    const int64_t waiting =
        std::ssize(pupil_.hidden) - 1 - 20 * loop_.memory.done / (epochs_ * batches_);
    for (int64_t layer = 0; tunes_ && layer < waiting; ++layer) {
      for (const at::Tensor& parameter : pupil_.hidden[layer]->parameters()) {
        std::erase_if(found, [&](const Gradient& one) { return one.parameter.is_same(parameter); });
      }
    }
    adam_step(loop_, found, batch.rate);
  }

  [[nodiscard]] at::Tensor logits(const at::Tensor& numbers) const {
    return map_rows(numbers,
                    [this](const at::Tensor& some) { return Tensors{pupil_.logits(some, {})}; })[0];
  }

  // Each rank scores its share, so all of them come to the same decisions.
  Score score(const at::Tensor& all) {
    const PlainMath plain_math;
    const at::Tensor numbers = Shard(options_.group(), all.size(0)).of(all);
    const at::Tensor logits = this->logits(numbers);
    const at::Tensor truth = labels_of(numbers);
    at::Tensor sums =
        at::stack({logits.argmax(1).eq(truth).sum(at::kDouble),
                   at::cross_entropy_loss(logits, truth, {}, at::Reduction::Sum).to(at::kDouble)});
    if (options_.group().size > 1) {
      sum_over(options_.group(), {&sums});
    }
    sums /= all.size(0);
    return {100 * sums[0].item<double>(), sums[1].item<double>()};
  }

  [[nodiscard]] Score best_score() const {
    const at::Tensor& best = loop_.memory.tensors.at("best");
    return {best[0].item<double>(), best[1].item<double>(), best[2].item<int64_t>()};
  }

  // The best epoch is the most accurate, and among those the one with the lowest loss.
  bool validate(Progress& progress) {
    if (valid_.numel() == 0) {
      return true;
    }
    const PlainMath plain_math;
    const Score now = score(valid_);
    progress.valid_accuracy = now.accuracy;
    const auto rank = [](const Score& score) { return std::pair(score.accuracy, -score.loss); };
    if (!loop_.memory.tensors.contains("best") || rank(now) > rank(best_score())) {
      loop_.memory.tensors["best"] =
          at::tensor({now.accuracy, now.loss, static_cast<double>(progress.epoch)});
      keep_as("best");
    }
    return progress.epoch - best_score().epoch < patience_;
  }

  Pupil& pupil_;
  std::shared_ptr<torch::nn::Module> model_;
  at::Tensor labels_;
  const FinetuneOptions& options_;
  Loop loop_;
  bool tunes_;
  int64_t epochs_ = 0;
  int64_t batches_ = 0;
  int64_t patience_ = 0;
  at::Tensor train_;
  at::Tensor valid_;
};

}  // namespace

FinetuneResult teach(Pupil& pupil, int64_t rows, const at::Tensor& labels,
                     const FinetuneOptions& options, RandomKey key) {
  check_classes(labels, rows, pupil.head->weight.size(0));
  return Finetuning(pupil, labels, options, key).run();
}

std::vector<double> recalls(const at::Tensor& confusion) {
  return numbers_in(100 * confusion.diag().to(at::kDouble) / confusion.sum(1));
}

at::Tensor confusion_matrix(const at::Tensor& labels, const at::Tensor& guesses, int64_t classes) {
  check_classes(labels, labels.numel(), classes);
  check_classes(guesses, labels.numel(), classes);
  const at::Tensor cells = labels.to(at::kCPU, at::kLong) * classes + guesses.cpu();
  return cells.masked_select(labels.cpu().ge(0) & guesses.cpu().ge(0))
      .bincount({}, classes * classes)
      .view({classes, classes});
}

}  // namespace bndbm
