#include "src/cli/inputs.h"
#include "src/io/file.h"

namespace bndbm::cli {
namespace {

class Sample : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved model");
    arguments.output(out_, {".png", ".npy", ".csv"}, "A grid of probabilities, or rows of 0 and 1");
    arguments.number("--count", count_, 1, 1e7, "Samples, each from its own chain");
    arguments.number("--steps", steps_, 1, 1e8, "Gibbs sweeps of each chain");
  }

  Json run(at::Device device) override {
    check_output(out_, {model_});
    const DBM model = load_dbm(model_, device);
    if (extension_of(out_) == ".png") {
      write_image_grid(model->sample_probabilities(count_, steps_), out_,
                       model->options.image_shape());
    } else {
      write_data(model->sample(count_, steps_), out_);
    }
    return {{"out", out_}, {"count", count_}, {"steps", steps_}};
  }

 private:
  std::string model_;
  std::string out_;
  int64_t count_ = 100;
  int64_t steps_ = 2000;
};

}  // namespace

std::unique_ptr<Command> sample_command() { return std::make_unique<Sample>(); }

}  // namespace bndbm::cli
