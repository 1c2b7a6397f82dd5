#include "src/cli/command.h"

namespace bndbm::cli {
namespace {

class Convert : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved model");
    arguments.output(out_, kModelExtensions, "Where to save it again");
  }

  Json run(at::Device /*device*/) override {
    check_output(out_, {model_});
    std::visit([this](const auto& model) { save(model, out_); }, load_any(model_));
    return {{"out", out_}};
  }

 private:
  std::string model_;
  std::string out_;
};

}  // namespace

std::unique_ptr<Command> convert_command() { return std::make_unique<Convert>(); }

}  // namespace bndbm::cli
