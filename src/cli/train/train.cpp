#include "src/cli/train/conv_flags.h"
#include "src/cli/train/dbm_flags.h"
#include "src/cli/train/supervisor.h"
#include "src/cli/train/trials.h"
#include "src/cli/train/world.h"

namespace bndbm::cli {
namespace {

constexpr const char* kDbmSection = "For bndbm, centered and dbm";
constexpr const char* kConvSection = "For a convolutional bndbm";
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
    arguments.text("--init", init_, "A saved model to go on from, in place of a new one");
    arguments.sizes("--layers", layers_, searches_,
                    "Hidden sizes from DATA's side, 0 for none, or auto to choose them and the "
                    "settings by trials (default: 500,100, but one "
                    "layer for typed columns; --patch: 400; sbn: "
                    "200,200; gaussian: 8)");
    arguments.choice("--binarize", binarize_, kBinarizeNames,
                     "What becomes of grey values (default: sample)");
    arguments.number("--epochs", training_.epochs(), 0, 1e7,
                     "Default: 10, or as many as make 3,000 steps");
    arguments.number("--batch-size", training_.batch_size(), 1, 1e9, "Rows in a step");
    arguments.number(
        "--learning-rate", training_.learning_rate(), 1e-12, 1e12,
        "Default: 0.1 to 1 for the stable recipe, to suit the data, 0.003 for sbn, else 0.01");
    arguments.choice("--schedule", training_.schedule(), kScheduleNames,
                     "Default: constant for the paper recipe, else linear");
    arguments.number("--weight-decay", weight_decay_, 0, 10,
                     "The L2 penalty on weights (default: follows from the count of rows)");
    arguments.choice("--tuning", training_.tuning(), kSwitchNames,
                     "Suit the defaults to the data and keep the best state (default: on, but off "
                     "for the paper recipe)");
    arguments.number(
        "--validation", training_.validation(), 0, 0.99,
        "The share of rows that tuning holds out (default: a twentieth, from 50 to 1,000 rows)");
    arguments.text("--valid", valid_, "Held-out rows of your own in the place of those");
    supervisor_.declare(arguments);
    arguments.reading(reading_);

    Arguments for_dbm = arguments.section(kDbmSection);
    dbm_.declare(for_dbm, training_);
    for_dbm.number("--budget", search_.budget(), 1e-4, 1e4,
                   "A factor on the work of --layers auto");
    Arguments for_conv = arguments.section(kConvSection);
    conv_.declare(for_conv);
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
                                           {kConvSection, model_ == "bndbm"},
                                           {kDirectedSection, !is_dbm},
                                           {kGaussianSection, model_ == "gaussian"}}) {
      const auto given = arguments_->section(section).first_given();
      require_usage(applies || !given, given.value_or("") + " does not apply to --model " + model_);
    }
    require_usage(std::ranges::count(layers_, 0) == 0 || (!is_dbm && layers_.size() == 1),
                  "--layers: expected sizes above 0; only sbn and gaussian may have a lone 0");
    require_usage(!searches_ || (is_dbm && layers_.size() == 1),
                  "--layers: auto stands alone, and is for Boltzmann machines");
    require_usage(searches_ || !arguments_->has("--budget"), "--budget needs --layers auto");
    require_usage(!training_.validation() || !valid_, "give --valid or --validation, and not both");
    require_usage(model_ != "gaussian" || targets_ || init_, "--model gaussian needs --targets");
    require_usage(model_ != "gaussian" || !binarize_,
                  "--binarize does not apply to --model gaussian");
    require_usage(valid_ || !valid_targets_, "--valid-targets needs --valid");
    require_usage(!valid_ || valid_targets_ || !targets_named(targets_).source,
                  "with --targets in a file, --valid needs --valid-targets");
  }

  [[nodiscard]] bool works_as_one_job() const override { return true; }

  Json run(at::Device device) override {
    const std::optional<AnyModel> saved = saved_model();
    check_usage();
    if (weight_decay_) {
      training_.weight_decay(*weight_decay_);
    }
    supervisor_.is_first_rank = training_.group(join_world()).group().rank == 0;
    supervisor_.check_outputs(out_, {data_, valid_.value_or(data_), targets_.value_or(data_),
                                     valid_targets_.value_or(data_), dbm_.weights.value_or(data_),
                                     init_.value_or(data_)});
    if (conv_.has_patch() || (saved && std::holds_alternative<ConvDBM>(*saved))) {
      return train_filters(saved, device);
    }
    const auto stray = arguments_->section(kConvSection).first_given();
    require_usage(!stray, stray.value_or("") + " needs --patch");
    const Examples data = announced(saved ? read_for(*saved) : read());
    for (const std::string& line : describe_columns(data.outputs.schema)) {
      say(supervisor_.is_first_rank ? line + "\n" : "");
    }
    const TrainOptions suited = train_options_for(data.outputs);
    training_.row_weights(suited.row_weights())
        .negative_phase(dbm_.phase.value_or(suited.negative_phase()));
    Json result = train(saved ? *saved : new_model(data), data, device);
    result.update(leave_world());
    return supervisor_.is_first_rank ? result : Json();
  }

 private:
  std::optional<AnyModel> saved_model() {
    if (!init_) {
      return std::nullopt;
    }
    for (const std::string name :
         {"--model", "--layers", "--recipe", "--normalize", "--gamma", "--beta", "--weight-std",
          "--mean-field-steps", "--types", "--visible", "--ignore", "--width", "--pretrain-epochs",
          "--patch", "--pool", "--side", "--activity", "--mirror"}) {
      require_usage(!arguments_->has(name),
                    name + " is settled by the model of --init; leave it out");
    }
    AnyModel model = load_any(*init_, at::kCPU, binarize_);
    TORCH_CHECK(!std::holds_alternative<Classifier>(model) &&
                    !std::holds_alternative<ConvClassifier>(model),
                *init_, ": a classifier goes on with `bndbm finetune`");
    model_ = std::holds_alternative<GaussianNetwork>(model) ? "gaussian"
             : std::holds_alternative<SBN>(model)           ? "sbn"
                                                            : "bndbm";
    return model;
  }

  [[nodiscard]] Examples read_for(const AnyModel& model) const {
    const DBM* dbm = std::get_if<DBM>(&model);
    return dbm != nullptr ? Examples{{},
                                     read_training_data_for(
                                         *dbm, data_, ReadOptions(reading_).weights(dbm_.weights))}
                          : read_examples_for(model, data_, targets_named(targets_), reading_);
  }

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
        dbm_.options_for(data.outputs, searches_ ? std::vector<int64_t>() : layers_,
                         kKindNames.at(model_), training_.negative_phase());
    return as_usage([&] { return DBM(options.binarize(binarize_.value_or(options.binarize()))); });
  }

  Json train_filters(const std::optional<AnyModel>& saved, at::Device device) {
    ConvFlags::check_usage(*arguments_, searches_);
    require_usage(dbm_.is_gaussian != false,
                  "the visible units of a convolutional model are Gaussian");
    const auto reading = ReadOptions(reading_).weights(dbm_.weights);
    const auto [model, data] = conv_.start(saved, data_, reading, layers_, dbm_.passes);
    announce(data.report);
    model.ptr()->to(device);
    const TrainOptions training = supervisor_.attach(training_).row_weights(data.weights);
    Json result{{"out", out_},
                {"rows", data.images.size()},
                {"epochs", planned_epochs(model->options, training, data.images.size())}};
    result.update(supervisor_.run(model, {{}, data}, JournalOptions().pictures(dbm_.pictures),
                                  [&] { return fit(model, data.images, training); }));
    supervisor_.finish(model, out_, result);
    result.update(leave_world());
    return result;
  }

  Json train(AnyModel model, const Examples& data, at::Device device) {
    JournalOptions journal = JournalOptions().pictures(dbm_.pictures);
    if (valid_) {
      journal.valid(
          announced(read_examples_for(model, *valid_, targets_named(valid_targets_), reading_)));
      training_.valid(journal.valid()->outputs.rows).valid_inputs(journal.valid()->inputs.rows);
    }
    TrainOptions training = supervisor_.attach(training_).on_verdict(
        [&](const Verdict& verdict) { supervisor_.hear(verdict); });
    Json trials;
    if (searches_) {
      search_.device(device).chooses_sampler(!dbm_.phase && !arguments_->has("--gibbs-steps"));
      const Choice choice =
          choose_layers(std::get<DBM>(model)->options, data.outputs.rows, training,
                        search_.on_trial([&](const Trial& trial) {
                          trials.push_back(shown(trial, supervisor_.is_first_rank));
                        }));
      model = DBM(choice.model);
      training = choice.training;
    }
    std::visit([&](auto& one) { one->to(device); }, model);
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
    if (!std::holds_alternative<DBM>(model)) {
      for (const char* name : {"l1", "dead_units", "duplicate_units"}) {
        result.erase(name);
      }
    }
    settings.update(result);
    if (searches_) {
      const std::vector<int64_t>& sizes = std::get<DBM>(model)->options.sizes();
      result.update({{"layers", std::vector(sizes.begin() + 1, sizes.end())},
                     {"negative_phase", settings["negative_phase"]},
                     {"adam", training.adam() == true},
                     {"trials", trials}});
    }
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
  std::optional<std::string> init_;
  std::vector<int64_t> layers_;
  bool searches_ = false;
  SearchOptions search_;
  std::optional<Binarize> binarize_;
  std::optional<double> weight_decay_;
  std::optional<std::string> valid_;
  std::optional<std::string> targets_;
  std::optional<std::string> valid_targets_;
  int64_t width_ = GaussianOptions(0, {}).width();
  TrainOptions training_;
  ReadOptions reading_;
  DbmFlags dbm_;
  ConvFlags conv_;
  Supervisor supervisor_;
};

}  // namespace

std::unique_ptr<Command> train_command() { return std::make_unique<Train>(); }

}  // namespace bndbm::cli
