#include "src/cli/command.h"

namespace bndbm::cli {
namespace {

class Couplings : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved Boltzmann machine");
    arguments.output(out_, {".csv"}, "The pairs of places or columns, strongest first");
  }

  Json run(at::Device device) override {
    check_output(out_, {model_});
    return {{"out", out_},
            {"pairs", write_couplings(model_as<DBM>(load_any(model_, device), model_), out_)}};
  }

 private:
  std::string model_;
  std::string out_;
};

}  // namespace

std::unique_ptr<Command> couplings_command() { return std::make_unique<Couplings>(); }

}  // namespace bndbm::cli
