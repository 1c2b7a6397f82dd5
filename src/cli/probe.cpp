#include "src/cli/inputs.h"
#include "src/cli/labels.h"
#include "src/cli/layers.h"

namespace bndbm::cli {
namespace {

class Probe : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved model");
    arguments.required("TRAIN", train_, "The rows that the regression is fitted on");
    arguments.required("TRAIN_LABELS", train_labels_, "Their labels, or - for --label-column");
    arguments.required("TEST", test_, "The rows that it is scored on");
    arguments.required("TEST_LABELS", test_labels_, "Their labels, or -");
    arguments.text("--layer", layer_, kLayerHelp);
    arguments.flag("--no-controls", no_controls_, "Skip the untrained model and the raw input");
    arguments.binarize(binarize_);
    arguments.reading(reading_);
  }

  Json run(at::Device device) override {
    const DBM model = load_dbm(model_, device, binarize_);
    const Dataset train = read_rows(train_, reading_, schema_of(model->options));
    const Dataset test = read_rows(test_, reading_, schema_of(model->options));
    std::vector<std::string> classes;
    const at::Tensor train_classes = class_numbers(labels_for(train, train_labels_), classes);
    const int64_t known = std::ssize(classes);
    const at::Tensor test_classes = class_numbers(labels_for(test, test_labels_), classes);
    TORCH_CHECK(known >= 2, "the training labels have only one class; a probe needs two or more");
    TORCH_CHECK(test_classes.min().item<int64_t>() < known, "no test label, such as '",
                classes.back(), "', is among the training labels, such as '", classes.front(),
                "'; spell them alike");

    const auto score = [&](const auto& features) {
      return probe(train.rows.map(features), train_classes, test.rows.map(features), test_classes);
    };
    const auto score_model = [&](const DBM& source) {
      return score([&](const at::Tensor& rows) { return layer_features(source, rows, layer_); });
    };
    Json result{
        {"layer", layer_.value_or("top")}, {"classes", known}, {"accuracy", score_model(model)}};
    if (!no_controls_) {
      result["untrained_accuracy"] = score_model(untrained_control(model, train.rows.tensor()));
      result["raw_accuracy"] =
          score([&](const at::Tensor& rows) { return inference_input(*model, rows); });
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
  std::optional<Binarize> binarize_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> probe_command() { return std::make_unique<Probe>(); }

}  // namespace bndbm::cli
