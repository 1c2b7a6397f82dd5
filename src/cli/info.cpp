#include "src/cli/inputs.h"
#include "src/directed/description.h"
#include "src/nn/description.h"

namespace bndbm::cli {
namespace {

class Info : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved model");
  }

  Json run(at::Device device) override {
    return std::visit(
        [](const auto& model) {
          Json result = describe(*model);
          int64_t parameters = 0;
          for (const at::Tensor& parameter : model->parameters()) {
            parameters += parameter.numel();
          }
          result["parameters"] = parameters;
          return result;
        },
        load_model(model_, device));
  }

 private:
  std::string model_;
};

}  // namespace

std::unique_ptr<Command> info_command() { return std::make_unique<Info>(); }

}  // namespace bndbm::cli
