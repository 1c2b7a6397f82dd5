#include "src/cli/inputs.h"
#include "src/io/stored.h"

namespace bndbm::cli {
namespace {

class Info : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved model");
  }

  Json run(at::Device device) override {
    const DBM model = load_dbm(model_, device);
    Json result = describe(*model);
    int64_t parameters = 0;
    for (const at::Tensor& parameter : model->parameters()) {
      parameters += parameter.numel();
    }
    result["parameters"] = parameters;
    return result;
  }

 private:
  std::string model_;
};

}  // namespace

std::unique_ptr<Command> info_command() { return std::make_unique<Info>(); }

}  // namespace bndbm::cli
