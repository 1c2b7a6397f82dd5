#include "src/cli/command.h"

namespace bndbm::cli {
namespace {

class Probe : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved model");
    arguments.required("TRAIN", train_, "The rows that the regression is fitted on");
    arguments.required("TRAIN_LABELS", train_labels_,
                       "Their labels, or - for subfolders or --label-column");
    arguments.required("TEST", test_, "The rows that it is scored on");
    arguments.required("TEST_LABELS", test_labels_, "Their labels, or -");
    arguments.text("--layer", layer_, kLayerHelp);
    arguments.flag("--no-controls", no_controls_, "Skip the untrained model and the raw input");
    arguments.flag("--mirror", mirror_, kMirrorHelp);
    arguments.binarize(binarize_);
    arguments.reading(reading_);
    arguments.labelling(reading_);
  }

  Json run(at::Device device) override {
    const AnyModel model = mirrored(load_any(model_, device, binarize_), mirror_);
    const auto* conv = std::get_if<ConvDBM>(&model);
    const DBM dense = conv != nullptr ? nullptr : model_as<DBM>(model, model_);
    const Dataset train = announced(read_inputs(model, train_, reading_));
    const Dataset test = announced(read_inputs(model, test_, reading_));
    const auto options = ProbeOptions().layer(layer_).controls(!no_controls_);
    const auto learned = labels_named(train_labels_, train, reading_);
    const auto tested = labels_named(test_labels_, test, reading_);
    const ProbeResult found =
        conv != nullptr ? probe_layer(*conv, train.images, learned, test.images, tested, options)
                        : probe_layer(dense, train.rows, learned, test.rows, tested, options);
    Json result{{"layer", layer_.value_or(default_layer(model))},
                {"classes", found.classes},
                {"accuracy", found.accuracy}};
    if (!no_controls_) {
      result["untrained_accuracy"] = found.untrained_accuracy.value();
      result["raw_accuracy"] = found.raw_accuracy.value();
    }
    return result;
  }

 private:
  std::string model_;
  std::string train_;
  std::string train_labels_;
  std::string test_;
  std::string test_labels_;
  std::optional<std::string> layer_;
  bool no_controls_ = false;
  bool mirror_ = false;
  std::optional<Binarize> binarize_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> probe_command() { return std::make_unique<Probe>(); }

}  // namespace bndbm::cli
