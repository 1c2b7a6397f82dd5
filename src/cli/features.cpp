#include "src/cli/inputs.h"

namespace bndbm::cli {
namespace {

class Features : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved model");
    arguments.required("DATA", data_, "The rows to describe");
    arguments.output(out_, {".npy", ".csv"}, "Where to write the features");
    arguments.text("--layer", layer_, kLayerHelp);
    arguments.binarize(binarize_);
    arguments.reading(reading_);
  }

  Json run(at::Device device) override {
    check_output(out_, {model_, data_});
    const DBM model = load_dbm(model_, device, binarize_);
    const at::Tensor features =
        layer_features(model, read_rows(data_, reading_, &model->options).rows, layer_);
    write_data(features, out_);
    return {{"out", out_}, {"rows", features.size(0)}, {"columns", features.size(1)}};
  }

 private:
  std::string model_;
  std::string data_;
  std::string out_;
  std::optional<std::string> layer_;
  std::optional<Binarize> binarize_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> features_command() { return std::make_unique<Features>(); }

}  // namespace bndbm::cli
