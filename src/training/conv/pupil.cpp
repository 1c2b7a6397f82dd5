// Fine-tuning of a `ConvClassifier`.
#include "src/training/pupil.h"

#include "src/nn/conv/description.h"
#include "src/nn/conv/inference.h"
#include "src/training/logistic.h"
#include "src/training/loop.h"
#include "torch_ops/learning.h"
#include "torch_ops/transfer.h"

namespace bndbm::conv {
namespace {

// Moves each image by up to an eighth of its sides, and repeats its edge.
void shift(Tensors& maps, RandomKey key) {
  const at::Tensor shares = ops::uniform(at::empty({std::ssize(maps), 2}, at::kFloat), key);
  for (int64_t index = 0; index < std::ssize(maps); ++index) {
    at::Tensor& image = maps[index];
    for (const int64_t dim : {1, 2}) {
      const int64_t side = image.size(dim);
      const int64_t move = std::llround((shares[index][dim - 1].item<double>() - 0.5) *
                                        static_cast<double>(side) / 4);
      image = image.index_select(
          dim, sent_to(at::arange(move, side + move).clamp_(0, side - 1), image.device()));
    }
  }
}

at::Tensor kept_at(double rate, const at::Tensor& like, RandomKey key) {
  const at::Tensor shares = like.new_full({1, 1}, 1 - rate).expand({like.size(0), like[0].numel()});
  return ops::draw(shares, key).div_(1 - rate).view(like.sizes());
}

class ConvPupil final : public Pupil {
 public:
  ConvPupil(ConvClassifier classifier, const Images& images)
      : classifier_(std::move(classifier)), spool_(classifier_->body->options, images) {
    model = classifier_.ptr();
    head = classifier_->head;
    hidden = classifier_->body->hidden;
    rows_in_a_graph = head->weight.is_cpu() ? 20 : 100;
  }

  // The features of an image get a length of about 1, so that one rate suits head and filters.
  void prepare(const FinetuneOptions& options, bool /*tunes*/, int64_t /*labelled*/) override {
    constexpr int64_t kImagesMeasured = 1000;
    ConvOptions& own = classifier_->body->options;
    own.mean_field_steps(options.mean_field_steps().value_or(own.mean_field_steps()));
    check_options(own);
    if (!classifier_->feature_mean.any().item<bool>()) {
      const at::Tensor some =
          features(shuffled(spool_.images.size(), {}).slice(0, 0, kImagesMeasured));
      classifier_->feature_mean.copy_(some.mean(0));
      classifier_->feature_std.copy_(feature_spreads(some) * std::sqrt(some.size(1)));
    }
  }

  int64_t default_epochs(const TrainOptions& options, int64_t rows) const override {
    constexpr int64_t kImagesSeen = 30000;
    constexpr int64_t kMostEpochs = 30;
    return options.epochs().value_or(std::min((kImagesSeen - 1) / rows + 1, kMostEpochs));
  }

  Json description() const override { return describe(*classifier_); }
  Rows digest() const override { return spool_.checksums; }

  void start_linearly(const at::Tensor& numbers, const at::Tensor& labels) override {
    constexpr int64_t kMostValues = 1 << 30;
    const int64_t rows = kMostValues / head->weight.size(1);
    const at::Tensor weights = validated_logistic(features(numbers.slice(0, 0, rows)),
                                                  labels.slice(0, 0, rows), head->weight.size(0));
    const at::Tensor slopes = weights.slice(0, 0, -1);
    head->weight.copy_(slopes.t() * classifier_->feature_std);
    head->bias.copy_(weights[-1] + classifier_->feature_mean.matmul(slopes));
  }

  at::Tensor logits(const at::Tensor& numbers,
                    const std::optional<checked::Dropout>& dropout) const override {
    if (numbers.numel() == 0) {
      return head.ptr()->forward(head->weight.detach().slice(0, 0, 0));
    }
    if (!dropout) {
      return logits_of(*classifier_, {features(numbers)});
    }
    const ConvDBMImpl& body = *classifier_->body;
    Tensors maps = read_maps(body.options, spool_.images, numbers, head->weight.scalar_type());
    shift(maps, dropout->key.fork(0));
    for (int64_t index = 0; dropout->input_rate > 0 && index < std::ssize(maps); ++index) {
      const RandomKey key{dropout->key.fork(1).seed, dropout->key.first_row + index};
      maps[index] = maps[index] * kept_at(dropout->input_rate, maps[index], key);
    }
    const at::Tensor all = at::cat(by_shapes(maps, Extractor(body)), 1);
    return logits_of(*classifier_, {all},
                     kept_at(dropout->rate, all.detach(), dropout->key.fork(2)));
  }

 private:
  [[nodiscard]] at::Tensor features(const at::Tensor& numbers) const {
    return all_features(*classifier_->body, spool_.images, numbers);
  }

  ConvClassifier classifier_;
  Spool spool_;
};

}  // namespace
}  // namespace bndbm::conv

namespace bndbm {

FinetuneResult finetune(ConvClassifier model, const Images& images, const at::Tensor& labels,
                        const FinetuneOptions& options,
                        const std::optional<at::Generator>& generator) {
  conv::ConvPupil pupil(std::move(model), images);
  return teach(pupil, images.size(), labels, options, RandomKey::from(generator));
}

}  // namespace bndbm
