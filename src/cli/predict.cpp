#include "src/cli/command.h"

namespace bndbm::cli {
namespace {

class Predict : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("CLASSIFIER", model_, "A saved classifier");
    arguments.required("DATA", data_, "The rows to classify");
    arguments.output(out_, {".csv", ".npy"},
                     "Each class's probability, and in CSV the best label first");
    arguments.text(
        "--labels", labels_,
        "The true labels, or - for subfolders, for the accuracy and the confusion matrix");
    arguments.flag("--ids", ids_, "Number the rows if they have no ids");
    arguments.binarize(binarize_);
    arguments.reading(reading_);
    arguments.labelling(reading_);
  }

  Json run(at::Device device) override {
    check_output(out_, {model_, data_, labels_.value_or(data_)});
    const AnyModel model = load_any(model_, device, binarize_);
    if (!std::holds_alternative<ConvClassifier>(model)) {
      model_as<Classifier>(model, model_);
    }
    const std::vector<std::string>& classes = classes_in(model);
    const Dataset data = announced(read_inputs(model, data_, reading_));
    const bool has_labels = labels_ || has_labels_for(model, data_, data);
    const at::Tensor truth =
        has_labels ? class_numbers(labels_named(labels_.value_or("-"), data, reading_), classes)
                   : at::Tensor();
    const at::Tensor guesses = write_predictions(model, data, out_, ids_);

    Json result{{"out", out_}, {"rows", data.rows.size()}, {"classes", classes}};
    if (has_labels) {
      result["accuracy"] =
          100 * guesses.eq(truth).masked_select(truth != kMissing).mean(at::kDouble).item<double>();
      const at::Tensor confusion = confusion_matrix(truth, guesses, std::ssize(classes));
      result["recall"] = recalls(confusion);
      for (const at::Tensor& row : confusion.unbind()) {
        result["confusion_matrix"].push_back(
            c10::ArrayRef(row.const_data_ptr<int64_t>(), row.numel()).vec());
      }
    }
    return result;
  }

 private:
  std::string model_;
  std::string data_;
  std::string out_;
  std::optional<std::string> labels_;
  bool ids_ = false;
  std::optional<Binarize> binarize_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> predict_command() { return std::make_unique<Predict>(); }

}  // namespace bndbm::cli
