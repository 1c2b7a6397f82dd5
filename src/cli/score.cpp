#include "src/cli/command.h"

namespace bndbm::cli {
namespace {

class Score : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved model");
    arguments.required("DATA", data_, "The rows or sequences to score");
    arguments.output(out_, {".csv", ".npy"}, "Each row's log-probability: higher is likelier");
    arguments.text("--targets", targets_, kTargetsHelp);
    arguments.binarize(binarize_);
    arguments.reading(reading_);
  }

  Json run(at::Device device) override {
    check_output(out_, {model_, data_, targets_.value_or(data_)});
    const AnyModel model = load_any(model_, device, binarize_);
    const Examples data =
        announced(read_examples_for(model, data_, targets_named(targets_), reading_));
    const Scored scored = write_scores(model, data, out_);
    Json result{{"out", out_}, {"rows", data.outputs.rows.size()}, {"mean_score", scored.mean}};
    if (scored.log_z) {
      result.update({{"log_z", scored.log_z->value}, {"log_z_error", scored.log_z->error}});
    }
    return result;
  }

 private:
  std::string model_;
  std::string data_;
  std::string out_;
  std::optional<std::string> targets_;
  std::optional<Binarize> binarize_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> score_command() { return std::make_unique<Score>(); }

}  // namespace bndbm::cli
