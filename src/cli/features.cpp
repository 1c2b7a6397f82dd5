#include "src/cli/inputs.h"
#include "src/cli/layers.h"
#include "src/io/data/writer.h"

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
    const AnyModel model = load_model(model_, device, binarize_);
    const Rows rows = read_inputs(model, data_, reading_).rows;
    TableWriter writer(out_, rows.size());
    int64_t columns = 0;
    for_each_slice(rows, kRowsAtATime, [&](const at::Tensor& slice, int64_t /*first*/) {
      const at::Tensor features = layer_features(model, slice, layer_);
      columns = features.size(1);
      writer.append(features);
    });
    writer.commit();
    return {{"out", out_}, {"rows", rows.size()}, {"columns", columns}};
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
