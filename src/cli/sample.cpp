#include "src/cli/inputs.h"
#include "src/storage/file.h"

namespace bndbm::cli {
namespace {

class Sample : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved model");
    arguments.text("DATA", data_, "For a conditional model, the rows of inputs");
    arguments.output(out_, {".png", ".npy", ".csv"}, "A grid of probabilities, or rows of samples");
    arguments.number("--count", count_, 1, 1e7, "Default: 100, or 1 for each row of DATA");
    arguments.number("--steps", steps_, 1, 1e8,
                     "Gibbs sweeps of each of a Boltzmann machine's chains");
    arguments.reading(reading_);
  }

  Json run(at::Device device) override {
    check_output(out_, {model_, data_.value_or(model_)});
    AnyModel model = load_model(model_, device);
    TORCH_CHECK(!std::holds_alternative<Classifier>(model), model_,
                ": a classifier has no samples; use the model that it came from");
    const SBN* sbn = std::get_if<SBN>(&model);
    const bool is_conditional =
        sbn != nullptr ? !(*sbn)->is_generative() : std::holds_alternative<GaussianNetwork>(model);
    require_usage(is_conditional == data_.has_value(),
                  is_conditional
                      ? "a conditional model needs rows of inputs: bndbm sample MODEL DATA"
                      : "this model takes no inputs; leave out DATA");
    if (const DBM* dbm = std::get_if<DBM>(&model)) {
      return sample_dbm(**dbm);
    }
    const at::Tensor inputs = data_ ? read_inputs(model, *data_, reading_)
                                          .rows.tensor()
                                          .repeat_interleave(count_.value_or(1), 0)
                                    : at::empty({count_.value_or(kCount), 0});
    if (sbn != nullptr) {
      return write(is_picture() ? last_probabilities(**sbn, inputs) : (*sbn)->sample(inputs),
                   (*sbn)->options.image_shape(), (*sbn)->options.output_columns());
    }
    require_usage(!is_picture(),
                  "a Gaussian network's samples are not pictures; write .npy or .csv");
    auto& gaussian = std::get<GaussianNetwork>(model);
    return write(Rows(inputs).map([&](const at::Tensor& rows) { return gaussian->sample(rows); }),
                 {}, gaussian->options.value().output_columns());
  }

 private:
  static constexpr int64_t kCount = 100;

  [[nodiscard]] bool is_picture() const { return extension_of(out_) == ".png"; }

  [[nodiscard]] Json sample_dbm(const DBMImpl& model) const {
    const int64_t count = count_.value_or(kCount);
    Json result = write(
        is_picture() ? model.sample_probabilities(count, steps_) : model.sample(count, steps_),
        model.options.image_shape(), model.options.columns());
    result["steps"] = steps_;
    return result;
  }

  static at::Tensor last_probabilities(const SBNImpl& model, const at::Tensor& inputs) {
    const at::Tensor first = inference_input(inputs, model.initialized, model.options.binarize());
    const Tensors states = model.sample_states(2 * first.bernoulli() - 1);
    return (2 * model.layers.back().ptr()->forward(states[states.size() - 2])).sigmoid();
  }

  [[nodiscard]] Json write(const at::Tensor& samples, const std::vector<int64_t>& image_shape,
                           const std::vector<std::string>& columns) const {
    is_picture() ? write_image_grid(samples, out_, image_shape)
                 : write_data(samples, out_, columns);
    return {{"out", out_}, {"count", samples.size(0)}};
  }

  std::string model_;
  std::optional<std::string> data_;
  std::string out_;
  std::optional<int64_t> count_;
  int64_t steps_ = 2000;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> sample_command() { return std::make_unique<Sample>(); }

}  // namespace bndbm::cli
