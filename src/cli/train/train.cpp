#include "src/cli/inputs.h"
#include "src/cli/train/request.h"
#include "src/cli/train/world.h"
#include "src/training/names.h"

namespace bndbm::cli {
namespace {

constexpr const char* kDbmSection = "For bndbm, centered and dbm";
constexpr const char* kDirectedSection = "For sbn and gaussian";
constexpr const char* kGaussianSection = "For gaussian";

class Train : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments_.emplace(arguments);
    TrainOptions& training = request_.training;
    arguments.required("DATA", request_.data, "The rows to train on");
    arguments.output(request_.out, kModelExtensions, "Where to save the model");
    arguments.one_of("--model", {"bndbm", "centered", "dbm", "sbn", "gaussian"}, model_,
                     "A batch-normalized, centered or plain Boltzmann machine, or a sigmoid belief "
                     "or Gaussian network",
                     [this](const std::string& word) { model_ = word; });
    arguments.number("--layers", request_.layers, 0, 1e6,
                     "Hidden sizes from DATA's side, or 0 for none (default: 500,100; sbn: "
                     "200,200; gaussian: 8)");
    arguments.choice("--binarize", request_.binarize, kBinarizeNames,
                     "What becomes of grey values (default: sample)");
    arguments.number("--epochs", training.epochs(), 0, 1e7,
                     "Default: 10, or as many as make 3,000 steps");
    arguments.number("--batch-size", training.batch_size(), 1, 1e9, "Rows in a step");
    arguments.number("--learning-rate", training.learning_rate(), 1e-12, 1e12,
                     "Default: 0.1 for the stable recipe, 0.003 for sbn, else 0.01");
    arguments.choice("--schedule", training.schedule(), kScheduleNames,
                     "Default: constant for the paper recipe, else linear");
    arguments.number("--weight-decay", training.weight_decay(), 0, 10, "The L2 penalty on weights");
    arguments.text("--valid", request_.valid, "Held-out rows, whose likelihood is tracked");
    request_.supervisor.declare(arguments);
    arguments.reading(request_.reading);

    Arguments for_dbm = arguments.section(kDbmSection);
    dbm_.declare(for_dbm, training);
    Arguments for_directed = arguments.section(kDirectedSection);
    for_directed.text("--targets", directed_.targets, kTargetsHelp);
    for_directed.text("--valid-targets", directed_.valid_targets,
                      "The file of targets for --valid");
    for_directed.number("--samples", training.samples(), 1, 1e5,
                        "Draws for each row (default: 20, or 5 for a generative sbn)");
    Arguments for_gaussian = arguments.section(kGaussianSection);
    for_gaussian.number("--width", directed_.width, 0, 1e6,
                        "Units inside each mean and variance; 0 makes them linear");
    for_gaussian.choice("--estimator", training.estimator(), kEstimatorNames,
                        "How gradients pass through draws");
  }

  Json run(at::Device device) override {
    const bool is_dbm = kKindNames.contains(model_);
    for (const auto& [section, applies] : {std::pair(kDbmSection, is_dbm),
                                           {kDirectedSection, !is_dbm},
                                           {kGaussianSection, model_ == "gaussian"}}) {
      const auto given = arguments_->section(section).first_given();
      require_usage(applies || !given, given.value_or("") + " does not apply to --model " + model_);
    }
    require_usage(
        std::ranges::count(request_.layers, 0) == 0 || (!is_dbm && request_.layers.size() == 1),
        "--layers: expected sizes above 0; only sbn and gaussian may have a lone 0");
    request_.supervisor.is_first_rank = request_.training.group(join_world()).group().rank == 0;
    const std::string& data = request_.data;
    request_.supervisor.check_outputs(
        request_.out, {data, request_.valid.value_or(data), directed_.targets.value_or(data),
                       directed_.valid_targets.value_or(data)});

    Json result = is_dbm            ? dbm_.run(request_, kKindNames.at(model_), device)
                  : model_ == "sbn" ? directed_.run_sbn(request_, device)
                                    : directed_.run_gaussian(request_, device);
    result.update(leave_world());
    return request_.supervisor.is_first_rank ? result : Json();
  }

 private:
  std::optional<Arguments> arguments_;
  std::string model_ = "bndbm";
  TrainRequest request_;
  DbmTraining dbm_;
  DirectedTraining directed_;
};

}  // namespace

std::unique_ptr<Command> train_command() { return std::make_unique<Train>(); }

}  // namespace bndbm::cli
