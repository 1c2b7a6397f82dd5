#include "src/cli/inputs.h"
#include "src/cli/monitor.h"
#include "src/cli/progress.h"
#include "src/io/file.h"
#include "src/io/report.h"
#include "src/io/stored.h"
#include "src/training/epochs.h"

namespace bndbm::cli {
namespace {

const Names<Schedule> kScheduleNames{
    {"linear", Schedule::Linear}, {"cosine", Schedule::Cosine}, {"constant", Schedule::Constant}};
const Names<NegativePhase> kPhaseNames{{"pcd", NegativePhase::Persistent},
                                       {"cd", NegativePhase::Contrastive},
                                       {"cd-prob", NegativePhase::Probabilities},
                                       {"tempering", NegativePhase::Tempering}};
const Names<bool> kSwitchNames{{"on", true}, {"off", false}};
const Names<bool> kLearningNames{{"learned", true}, {"fixed", false}};

class Train : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("DATA", data_, "The rows to train on");
    arguments.output(out_, {".pt"}, "Where to save the model");
    declare_model(arguments);
    declare_training(arguments);
    arguments.text("--valid", valid_, "Held-out rows, whose bound is tracked");
    arguments.text("--log", log_, "Write each epoch's measures to this JSON Lines file");
    arguments.text("--report", report_, "Write an HTML report to this file");
    arguments.text("--pictures", pictures_,
                   "Write samples, filters and reconstructions to this folder");
    arguments.reading(reading_);
  }

  Json run(at::Device device) override {
    check_outputs();
    const Dataset data = read_rows(data_, reading_);

    const bool has_pictures = !picture_shape(data.rows.size(1), data.image_shape).empty();
    TORCH_CHECK(has_pictures || !pictures_, "rows of ", data.rows.size(1),
                " values are not pictures of a known shape; leave out --pictures");

    ProgressBar bar;
    std::optional<Monitor> monitor;
    training_.on_progress([&](const Progress& progress) {
      const bool due = monitor && progress.ends_epoch && progress.pretraining_layer == 0;
      bar.update(progress, due ? monitor->measure(progress, bar.seconds()) : "");
    });
    auto [model, trainer] = prepare(data);
    if (valid_ || log_ || report_) {
      const at::Tensor valid = valid_ ? read_rows(*valid_, reading_, &model_).rows : at::Tensor();
      monitor.emplace(model, data.rows, valid, log_);
    }
    model->to(device);
    trainer.fit(data.rows.to(device));
    Json result{{"out", out_},
                {"rows", data.rows.size(0)},
                {"epochs", epochs_for(training_, data.rows.size(0))},
                {"seconds", bar.seconds()}};
    save(model, out_);

    const std::vector<Json> lines = monitor ? monitor->lines() : std::vector<Json>();
    for (const char* name : {"valid_reconstruction_error", "valid_bound"}) {
      if (!lines.empty() && lines.back().contains(name)) {
        result[name] = lines.back()[name];
      }
    }
    const bool draws = has_pictures && (pictures_ || report_);
    write_extras(model, result, lines,
                 draws ? model_pictures(model, data.rows) : std::vector<Picture>());
    return result;
  }

 private:
  void declare_model(Arguments& arguments) {
    arguments.choice("--model", model_.kind(), kKindNames, "Batch-normalized, centered or plain");
    arguments.number("--layers", layers_, 1, 1e6, "The sizes of the hidden layers");
    arguments.choice("--recipe", model_.recipe(), kRecipeNames, "How the model starts and learns");
    arguments.choice("--binarize", model_.binarize(), kBinarizeNames,
                     "What becomes of grey values");
    arguments.number("--mean-field-steps", model_.mean_field_steps(), 1, 1e4,
                     "Passes of inference");
    arguments.number("--normalize", normalized_, 1, 1e3,
                     "Normalized layers (default: all but the first)");
    arguments.choice("--gamma", learn_scale_, kLearningNames,
                     "The normalization's scale (default: learned)");
    arguments.choice("--beta", model_.learn_shift(), kLearningNames, "The normalization's shift");
    arguments.number("--weight-std", model_.weight_std(), 0, 10,
                     "The spread of the initial weights");
  }

  void declare_training(Arguments& arguments) {
    arguments.number("--epochs", training_.epochs(), 0, 1e7,
                     "Default: 10, or as many as make 3,000 steps");
    arguments.number("--batch-size", training_.batch_size(), 1, 1e9, "Rows in a step");
    arguments.number("--chains", training_.chains(), 1, 1e6, "Persistent Gibbs chains");
    arguments.number("--gibbs-steps", training_.gibbs_steps(), 1, 1e6, "Gibbs sweeps in a step");
    arguments.number("--learning-rate", training_.learning_rate(), 1e-12, 1e12,
                     "Default: 0.1 for stable, else 0.01");
    arguments.choice("--schedule", training_.schedule(), kScheduleNames,
                     "Default: constant for paper, else linear");
    arguments.number("--momentum", training_.momentum(), 0, 0.9999,
                     "The share of the last update that is kept");
    arguments.number("--weight-decay", training_.weight_decay(), 0, 1, "The L2 penalty on weights");
    arguments.choice("--orthogonalize", training_.orthogonalize(), kSwitchNames,
                     "Orthogonal updates between hidden layers (default: on for stable)");
    arguments.choice("--negative-phase", training_.negative_phase(), kPhaseNames,
                     "Where the model's samples come from");
    arguments.number("--temperatures", training_.temperatures(), 2, 1e3,
                     "The ladder for tempering");
    arguments.number("--pretrain-epochs", training_.pretrain_epochs(), 0, 1e7,
                     "Greedy epochs for each layer first");
    arguments.choice("--narrow", training_.narrow(), kSwitchNames, "16-bit weights in the chains");
  }

  void check_outputs() const {
    std::vector<std::string> taken{data_, valid_.value_or(data_)};
    for (const auto& path : {std::optional(out_), log_, report_}) {
      if (path) {
        check_output(*path, taken);
        taken.push_back(*path);
      }
    }
    if (pictures_) {
      std::filesystem::create_directories(*pictures_);
      check_writable(std::filesystem::path(*pictures_) / "samples.png");
    }
  }

  // What the constructors refuse is a mistake in the options.
  std::pair<DBM, Trainer> prepare(const Dataset& data) {
    model_.sizes({data.rows.size(1)}).image_shape(data.image_shape).columns(data.columns);
    model_.sizes().insert(model_.sizes().end(), layers_.begin(), layers_.end());
    // The paper's CD-prob variant normalizes every hidden layer and fixes the scale.
    const bool variant = model_.kind() == Kind::BatchNormalized &&
                         model_.recipe() == Recipe::Paper &&
                         training_.negative_phase() == NegativePhase::Probabilities;
    if (variant && normalized_.empty()) {
      normalized_.resize(layers_.size());
      std::iota(normalized_.begin(), normalized_.end(), 1);
    }
    if (!normalized_.empty()) {
      model_.normalized(normalized_);
    }
    try {
      const DBM model(model_.learn_scale(learn_scale_.value_or(!variant)));
      return {model, Trainer(model, training_)};
    } catch (const c10::Error& error) {
      throw UsageError(error.what_without_backtrace());
    }
  }

  void write_extras(const DBM& model, const Json& result, const std::vector<Json>& lines,
                    const std::vector<Picture>& pictures) const {
    for (const Picture& picture : pictures) {
      if (pictures_) {
        write_file(std::filesystem::path(*pictures_) / (picture.name + ".png"), picture.png);
      }
    }
    if (report_) {
      Json settings{{"data", data_},
                    {"negative_phase", name_of(kPhaseNames, training_.negative_phase())},
                    {"batch_size", training_.batch_size()},
                    {"chains", training_.chains()},
                    {"gibbs_steps", training_.gibbs_steps()}};
      settings.update(describe(*model));
      settings.update(result);
      settings.erase("columns");
      write_file(*report_, format_report("Training report: " + out_, settings, lines, pictures));
    }
  }

  std::string data_;
  std::string out_;
  std::optional<std::string> valid_;
  std::optional<std::string> log_;
  std::optional<std::string> report_;
  std::optional<std::string> pictures_;
  std::vector<int64_t> layers_{500, 100};
  std::vector<int64_t> normalized_;
  std::optional<bool> learn_scale_;
  DBMOptions model_{std::vector<int64_t>()};
  TrainOptions training_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> train_command() { return std::make_unique<Train>(); }

}  // namespace bndbm::cli
