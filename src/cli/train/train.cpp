#include "src/cli/train/dbm_flags.h"
#include "src/cli/train/supervisor.h"
#include "src/cli/train/world.h"

namespace bndbm::cli {
namespace {

constexpr const char* kDbmSection = "For bndbm, centered and dbm";
constexpr const char* kDirectedSection = "For sbn and gaussian";
constexpr const char* kGaussianSection = "For gaussian";

class Train : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments_.emplace(arguments);
    arguments.required("DATA", data_, "The rows to train on");
    arguments.output(out_, kModelExtensions, "Where to save the model");
    arguments.one_of("--model", {"bndbm", "centered", "dbm", "sbn", "gaussian"}, model_,
                     "A batch-normalized, centered or plain Boltzmann machine, or a sigmoid belief "
                     "or Gaussian network",
                     [this](const std::string& word) { model_ = word; });
    arguments.number("--layers", layers_, 0, 1e6,
                     "Hidden sizes from DATA's side, or 0 for none (default: 500,100, but one "
                     "layer for typed columns; sbn: "
                     "200,200; gaussian: 8)");
    arguments.choice("--binarize", binarize_, kBinarizeNames,
                     "What becomes of grey values (default: sample)");
    arguments.number("--epochs", training_.epochs(), 0, 1e7,
                     "Default: 10, or as many as make 3,000 steps");
    arguments.number("--batch-size", training_.batch_size(), 1, 1e9, "Rows in a step");
    arguments.number("--learning-rate", training_.learning_rate(), 1e-12, 1e12,
                     "Default: 0.1 for the stable recipe, 0.003 for sbn, else 0.01");
    arguments.choice("--schedule", training_.schedule(), kScheduleNames,
                     "Default: constant for the paper recipe, else linear");
    arguments.number("--weight-decay", training_.weight_decay(), 0, 10,
                     "The L2 penalty on weights");
    arguments.text("--valid", valid_, "Held-out rows, whose likelihood is tracked");
    supervisor_.declare(arguments);
    arguments.reading(reading_);

    Arguments for_dbm = arguments.section(kDbmSection);
    dbm_.declare(for_dbm, training_);
    Arguments for_directed = arguments.section(kDirectedSection);
    for_directed.text("--targets", targets_, kTargetsHelp);
    for_directed.text("--valid-targets", valid_targets_, "The file of targets for --valid");
    for_directed.number("--samples", training_.samples(), 1, 1e5,
                        "Draws for each row (default: 20, or 5 for a generative sbn)");
    Arguments for_gaussian = arguments.section(kGaussianSection);
    for_gaussian.number("--width", width_, 0, 1e6,
                        "Units inside each mean and variance; 0 makes them linear");
    for_gaussian.choice("--estimator", training_.estimator(), kEstimatorNames,
                        "How gradients pass through draws");
  }

  void check_usage() const {
    const bool is_dbm = kKindNames.contains(model_);
    for (const auto& [section, applies] : {std::pair(kDbmSection, is_dbm),
                                           {kDirectedSection, !is_dbm},
                                           {kGaussianSection, model_ == "gaussian"}}) {
      const auto given = arguments_->section(section).first_given();
      require_usage(applies || !given, given.value_or("") + " does not apply to --model " + model_);
    }
    require_usage(std::ranges::count(layers_, 0) == 0 || (!is_dbm && layers_.size() == 1),
                  "--layers: expected sizes above 0; only sbn and gaussian may have a lone 0");
    require_usage(model_ != "gaussian" || targets_, "--model gaussian needs --targets");
    require_usage(model_ != "gaussian" || !binarize_,
                  "--binarize does not apply to --model gaussian");
    require_usage(valid_ || !valid_targets_, "--valid-targets needs --valid");
    require_usage(!valid_ || valid_targets_ || !targets_named(targets_).file,
                  "with --targets in a file, --valid needs --valid-targets");
  }

  [[nodiscard]] bool works_as_one_job() const override { return true; }

  Json run(at::Device device) override {
    check_usage();
    supervisor_.is_first_rank = training_.group(join_world()).group().rank == 0;
    supervisor_.check_outputs(out_, {data_, valid_.value_or(data_), targets_.value_or(data_),
                                     valid_targets_.value_or(data_), dbm_.weights.value_or(data_)});
    const Examples data = announced(read());
    for (const std::string& line : describe_columns(data.outputs.schema)) {
      say(supervisor_.is_first_rank ? line + "\n" : "");
    }
    const TrainOptions suited = train_options_for(data.outputs);
    training_.row_weights(suited.row_weights())
        .negative_phase(dbm_.phase.value_or(suited.negative_phase()));
    Json result = train(new_model(data), data, device);
    result.update(leave_world());
    return supervisor_.is_first_rank ? result : Json();
  }

 private:
  [[nodiscard]] Examples read() const {
    if (kKindNames.contains(model_)) {
      return {{}, dbm_.read(data_, reading_)};
    }
    return read_examples(data_, targets_named(targets_), reading_,
                         model_ == "gaussian" ? ValueRange::finite() : ValueRange());
  }

  [[nodiscard]] AnyModel new_model(const Examples& data) const {
    if (model_ == "gaussian") {
      return GaussianNetwork(gaussian_options_for(data, layers_).width(width_));
    }
    if (model_ == "sbn") {
      return SBN(sbn_options_for(data, layers_).binarize(binarize_.value_or(Binarize::Sample)));
    }
    DBMOptions options =
        dbm_.options_for(data.outputs, layers_, kKindNames.at(model_), training_.negative_phase());
    return as_usage([&] { return DBM(options.binarize(binarize_.value_or(options.binarize()))); });
  }

  Json train(AnyModel model, const Examples& data, at::Device device) {
    JournalOptions journal = JournalOptions().pictures(dbm_.pictures);
    if (valid_) {
      journal.valid(
          announced(read_examples_for(model, *valid_, targets_named(valid_targets_), reading_)));
    }
    std::visit([&](auto& one) { one->to(device); }, model);
    const TrainOptions training = supervisor_.attach(training_);
    const Rows& inputs = data.inputs.rows;
    const Rows& outputs = data.outputs.rows;
    Json result{{"out", out_},
                {"rows", outputs.size()},
                {"epochs", planned_epochs(training, outputs.size())}};
    if (data.outputs.scale != 1) {
      result["scale"] = data.outputs.scale;
    }
    const Schema& schema = data.outputs.schema;
    Json settings{{"data", data_}, {"batch_size", training.batch_size()}};
    if (const DBM* dbm = std::get_if<DBM>(&model)) {
      Trainer trainer = as_usage([&] { return Trainer(*dbm, training); });
      result.update(supervisor_.run(model, data, journal, [&] { return trainer.fit(outputs); }));
      settings.update({{"negative_phase", name_of(kPhaseNames, training.negative_phase())},
                       {"chains", training.chains()},
                       {"gibbs_steps", training.gibbs_steps()}});
    } else {
      result.update(supervisor_.run(model, data, journal, [&] {
        const SBN* sbn = std::get_if<SBN>(&model);
        return sbn != nullptr ? fit(*sbn, inputs, outputs, training)
                              : fit(std::get<GaussianNetwork>(model), inputs, outputs, training);
      }));
    }
    settings.update(result);
    for (size_t column = 0; column < schema.types.size() && schema.alphabet.empty(); ++column) {
      result["types"]
            [schema.columns.empty() ? std::to_string(column + 1) : schema.columns[column]] =
                name_of(kColumnKindNames, schema.types[column].kind);
    }
    supervisor_.finish(model, out_, settings);
    return result;
  }

  std::optional<Arguments> arguments_;
  std::string data_;
  std::string out_;
  std::string model_ = "bndbm";
  std::vector<int64_t> layers_;
  std::optional<Binarize> binarize_;
  std::optional<std::string> valid_;
  std::optional<std::string> targets_;
  std::optional<std::string> valid_targets_;
  int64_t width_ = GaussianOptions(0, {}).width();
  TrainOptions training_;
  ReadOptions reading_;
  DbmFlags dbm_;
  Supervisor supervisor_;
};

}  // namespace

std::unique_ptr<Command> train_command() { return std::make_unique<Train>(); }

}  // namespace bndbm::cli
