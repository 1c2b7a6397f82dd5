#include "src/cli/inputs.h"
#include "src/cli/labels.h"
#include "src/io/data/writer.h"

namespace bndbm::cli {
namespace {

class Predict : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("CLASSIFIER", model_, "A saved classifier");
    arguments.required("DATA", data_, "The rows to classify");
    arguments.output(out_, {".csv", ".npy"},
                     "Each class's probability, and in CSV the best label first");
    arguments.text("--labels", labels_,
                   "The true labels, for the accuracy and the confusion matrix");
    arguments.binarize(binarize_);
    arguments.reading(reading_);
  }

  Json run(at::Device device) override {
    check_output(out_, {model_, data_, labels_.value_or(data_)});
    auto model = model_as<Classifier>(load_model(model_, device, binarize_), model_);
    const std::vector<std::string>& classes = model->options.classes();
    const Dataset data = read_inputs(model, data_, reading_);
    const bool has_labels = labels_ || !data.labels.empty();
    const at::Tensor truth =
        has_labels ? known_class_numbers(labels_for(data, labels_.value_or("-")), classes)
                   : at::Tensor();
    const at::Tensor guesses = write_predictions(model, data);

    Json result{{"out", out_}, {"rows", data.rows.size()}, {"classes", classes}};
    if (has_labels) {
      result["accuracy"] = 100 * guesses.eq(truth).mean(at::kDouble).item<double>();
      for (const at::Tensor& row : confusion_matrix(truth, guesses, std::ssize(classes)).unbind()) {
        result["confusion_matrix"].push_back(
            c10::ArrayRef(row.const_data_ptr<int64_t>(), row.numel()).vec());
      }
    }
    return result;
  }

 private:
  // Returns the best class of each row.
  at::Tensor write_predictions(Classifier& model, const Dataset& data) const {
    const std::vector<std::string>& classes = model->options.classes();
    Cells header = c10::fmap(classes, [](const std::string& name) { return "p_" + name; });
    header.insert(header.begin(), "label");
    header.insert(header.begin(), data.row_names.empty() ? 0 : 1, data.index_name);
    TableWriter writer(out_, data.rows.size(), header);
    Tensors guesses;
    for_each_slice(data.rows, kRowsAtATime, [&](const at::Tensor& rows, int64_t first) {
      const at::Tensor probabilities = model(rows).softmax(1).cpu();
      const at::Tensor& best = guesses.emplace_back(probabilities.argmax(1));
      const Cells labels = c10::fmap(c10::ArrayRef(best.const_data_ptr<int64_t>(), best.numel()),
                                     [&](int64_t number) { return classes[number]; });
      std::vector<c10::ArrayRef<std::string>> text{labels};
      if (!data.row_names.empty()) {
        text.insert(text.begin(), c10::ArrayRef(data.row_names).slice(first));
      }
      writer.append(probabilities, text);
    });
    writer.commit();
    return at::cat(guesses);
  }

  std::string model_;
  std::string data_;
  std::string out_;
  std::optional<std::string> labels_;
  std::optional<Binarize> binarize_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> predict_command() { return std::make_unique<Predict>(); }

}  // namespace bndbm::cli
