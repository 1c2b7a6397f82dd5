#include "src/cli/train/supervisor.h"
#include "src/cli/train/world.h"

namespace bndbm::cli {
namespace {

class Finetune : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_,
                       "A saved Boltzmann machine, or a classifier to train further");
    arguments.required("DATA", data_, "The rows to learn from");
    arguments.required("LABELS", labels_, "Their labels, or - for subfolders or --label-column");
    arguments.output(out_, kModelExtensions, "Where to save the classifier");
    arguments.number(
        "--epochs", options_.epochs(), 0, 1e7,
        "Default: 30, or as many as make 3,000 steps; for pictures, those that show 30,000");
    arguments.number("--batch-size", options_.batch_size(), 1, 1e9, "Rows in a step");
    arguments.number("--learning-rate", options_.learning_rate(), 1e-12, 1e12,
                     "AdamW's, which falls linearly to 0");
    arguments.number("--weight-decay", options_.weight_decay(), 0, 10, "AdamW's, on weights");
    arguments.number("--dropout", options_.dropout(), 0, 0.99,
                     "The share of hidden units left out");
    arguments.number("--input-dropout", options_.input_dropout(), 0, 0.99,
                     "The share of a row's values left out");
    arguments.number("--label-smoothing", options_.label_smoothing(), 0, 0.99,
                     "The share of a label that is spread over all classes");
    arguments.number("--validation", options_.validation(), 0, 0.99,
                     "The share of rows held out to choose the best epoch");
    arguments.number("--patience", options_.patience(), 1, 1e7,
                     "Stop after so many epochs without a better one (default: a third of all)");
    arguments.number("--freeze", frozen_, 0, 1e3, "The lowest layers that do not learn");
    arguments.number("--mean-field-steps", options_.mean_field_steps(), 1, 1e4,
                     "Passes to unroll (default: the model's, or 2 with 5,000 labels or more)");
    arguments.choice("--tuning", options_.tuning(), kSwitchNames,
                     "Start from a linear fit to all layers, and keep only what held-out rows "
                     "support (default: on)");
    arguments.choice("--balance", options_.balance(), kSwitchNames,
                     "Raise the logits of rare classes");
    supervisor_.declare(arguments);
    arguments.flag("--mirror", mirror_, kMirrorHelp);
    arguments.binarize(binarize_);
    arguments.reading(reading_);
    arguments.labelling(reading_);
  }

  [[nodiscard]] bool works_as_one_job() const override { return true; }

  Json run(at::Device device) override {
    supervisor_.is_first_rank = options_.group(join_world()).group().rank == 0;
    supervisor_.check_outputs(out_, {model_, data_, labels_});
    const AnyModel source = mirrored(load_any(model_, device, binarize_), mirror_);
    if (std::holds_alternative<SBN>(source) || std::holds_alternative<GaussianNetwork>(source)) {
      model_as<DBM>(source, model_);
    }
    const Dataset data = announced(read_inputs(source, data_, reading_));
    const std::vector<std::string> labels = labels_named(labels_, data, reading_);
    AnyModel model = classifier_for(source, data, labels);
    auto* dense = std::get_if<Classifier>(&model);
    auto* conv = std::get_if<ConvClassifier>(&model);
    options_.reshape(std::holds_alternative<DBM>(source));
    as_usage([&] { dense != nullptr ? (*dense)->freeze(frozen_) : (*conv)->freeze(frozen_); });
    const at::Tensor numbers = class_numbers(labels, classes_in(model));

    FinetuneResult found;
    Json result{{"out", out_}, {"rows", data.rows.size()}, {"classes", classes_in(model)}};
    result.update(supervisor_.run(model, {}, {}, [&] {
      const FinetuneOptions options = supervisor_.attach(options_);
      found = dense != nullptr ? finetune(*dense, data.rows, numbers, options)
                               : finetune(*conv, data.images, numbers, options);
      return found.finished;
    }));
    result.update({{"epochs", found.epochs},
                   {"best_epoch", found.best_epoch},
                   {"valid_rows", found.valid_rows.numel()}});
    if (found.valid_accuracy) {
      result["valid_accuracy"] = *found.valid_accuracy;
      result["valid_recall"] = found.valid_recalls;
    }
    if (std::ranges::max(found.class_offsets) > 0) {
      result["class_offsets"] = found.class_offsets;
      if (supervisor_.is_first_rank) {
        warn(
            "the logits of rare classes are raised so that they are found, which overstates their "
            "probabilities; --balance off keeps them true");
      }
    }
    supervisor_.finish(model, out_, result);
    result.update(leave_world());
    return supervisor_.is_first_rank ? result : Json();
  }

 private:
  std::string model_;
  std::string data_;
  std::string labels_;
  std::string out_;
  FinetuneOptions options_;
  int64_t frozen_ = 0;
  Supervisor supervisor_;
  bool mirror_ = false;
  std::optional<Binarize> binarize_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> finetune_command() { return std::make_unique<Finetune>(); }

}  // namespace bndbm::cli
