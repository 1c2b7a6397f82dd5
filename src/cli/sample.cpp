#include "src/cli/command.h"

namespace bndbm::cli {
namespace {

class Sample : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved model");
    arguments.text("DATA", data_, "For a conditional model, the rows of inputs");
    arguments.output(out_, {".png", ".npy", ".csv", ".fasta", ".fa", ".a2m"},
                     "A grid of probabilities, or rows of samples");
    arguments.number("--count", options_.count(), 1, 1e7,
                     "Default: 100, or 1 for each row of DATA");
    arguments.number("--steps", options_.steps(), 1, 1e8,
                     "Gibbs sweeps of each of a Boltzmann machine's chains (default: 2,000, or "
                     "100 from a reservoir)");
    arguments.texts("--given", given_,
                    "NAME=VALUE: what a column holds in every sample; may be repeated",
                    /*one_each=*/true);
    arguments.reading(reading_);
  }

  Json run(at::Device device) override {
    check_output(out_, {model_, data_.value_or(model_)});
    options_.given(split_at_equals("--given", given_));
    const AnyModel model = load_any(model_, device);
    if (data_) {
      options_.inputs(is_conditional(model) ? announced(read_inputs(model, *data_, reading_)).rows
                                            : Rows());
    }
    Json result{{"out", out_}, {"count", write_samples(model, out_, options_)}};
    if (const DBM* dbm = std::get_if<DBM>(&model)) {
      const int64_t steps = sample_steps(*dbm, options_);
      result["steps"] = steps;
      if (const auto warning = mixing(*dbm, steps).warning()) {
        warn(*warning);
        result["warnings"].push_back(*warning);
      }
    }
    return result;
  }

 private:
  std::string model_;
  std::optional<std::string> data_;
  std::string out_;
  std::vector<std::string> given_;
  SampleOptions options_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> sample_command() { return std::make_unique<Sample>(); }

}  // namespace bndbm::cli
