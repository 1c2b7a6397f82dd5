#include "src/cli/command.h"

namespace bndbm::cli {
namespace {

class Features : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved model");
    arguments.required("DATA", data_, "The rows to describe");
    arguments.output(out_, {".npy", ".csv"}, "Where to write the features");
    arguments.text("--layer", layer_, kLayerHelp);
    arguments.flag("--ids", ids_, "Give CSV a header, and each row its id or number");
    arguments.flag("--mirror", mirror_, kMirrorHelp);
    arguments.choice("--narrow", narrow_, kSwitchNames,
                     "Quicker integer products, within 0.01 of the exact values");
    arguments.binarize(binarize_);
    arguments.reading(reading_);
  }

  Json run(at::Device device) override {
    check_output(out_, {model_, data_});
    const AnyModel model = mirrored(load_any(model_, device, binarize_), mirror_);
    const Dataset data = announced(read_inputs(model, data_, reading_));
    const int64_t columns =
        write_features(narrow_ ? narrowed(model) : model, data, out_, layer_, ids_);
    return {{"out", out_}, {"rows", data.rows.size()}, {"columns", columns}};
  }

 private:
  std::string model_;
  std::string data_;
  std::string out_;
  std::optional<std::string> layer_;
  bool ids_ = false;
  bool mirror_ = false;
  bool narrow_ = false;
  std::optional<Binarize> binarize_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> features_command() { return std::make_unique<Features>(); }

}  // namespace bndbm::cli
