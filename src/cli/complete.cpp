#include "src/cli/command.h"

namespace bndbm::cli {
namespace {

class Complete : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved Boltzmann machine");
    arguments.required("DATA", data_,
                       "Rows with empty cells or NaN, or sequences with unknown letters");
    arguments.output(out_, {".npy", ".csv", ".png", ".fasta", ".fa", ".a2m"},
                     "Where to write the rows with their gaps filled");
    arguments.choice("--method", options_.method(), kCompletionNames,
                     "How the probabilities are found");
    arguments.number("--steps", options_.steps(), 1, 1e7,
                     "Default: 300 sweeps, 2,000 for typed columns and draws, or 30 passes");
    arguments.number("--draws", options_.draws(), 1, 1e4,
                     "Write each row so many times, with its gaps drawn anew");
    arguments.binarize(binarize_);
    arguments.reading(reading_);
  }

  Json run(at::Device device) override {
    check_output(out_, {model_, data_});
    const auto model = model_as<DBM>(load_any(model_, device, binarize_), model_);
    const Completed done = announced(complete_file(model, data_, out_, reading_, options_));
    return {{"out", out_}, {"rows", done.rows}, {"filled_cells", done.filled_cells}};
  }

 private:
  std::string model_;
  std::string data_;
  std::string out_;
  CompleteOptions options_;
  std::optional<Binarize> binarize_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> complete_command() { return std::make_unique<Complete>(); }

}  // namespace bndbm::cli
