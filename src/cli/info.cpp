#include "src/cli/command.h"

namespace bndbm::cli {
namespace {

class Info : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved model");
  }

  Json run(at::Device /*device*/) override { return Json::parse(describe_file(model_)); }

 private:
  std::string model_;
};

}  // namespace

std::unique_ptr<Command> info_command() { return std::make_unique<Info>(); }

}  // namespace bndbm::cli
