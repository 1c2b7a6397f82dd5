#include "python/binding/settings.h"

namespace bndbm::python {
namespace {

template <typename Options>
void read_shared(Options& options, Settings& settings) {
  std::optional<std::filesystem::path> checkpoint;
  std::optional<double> weight_decay;
  bool resume = false;
  settings.read("epochs", options.epochs())
      .read("batch_size", options.batch_size())
      .read("learning_rate", options.learning_rate())
      .read("weight_decay", weight_decay)
      .read("checkpoint", checkpoint)
      .read("resume", resume);
  TORCH_CHECK(checkpoint || !resume, "resume needs a checkpoint");
  if (weight_decay) {
    options.weight_decay(*weight_decay);
  }
  if (checkpoint) {
    options.checkpoint(CheckpointOptions(*checkpoint).resume(resume));
  }
}

}  // namespace

void Settings::finish() const {
  for (const auto& [name, value] : rest_) {
    throw py::type_error(c10::str("got an unexpected option '", std::string(py::str(name)), "'"));
  }
}

ReadOptions read_options(const py::dict& given) {
  ReadOptions options;
  std::map<std::string, std::string> types;
  Settings(given)
      .read("scale", options.scale())
      .read("header", options.header())
      .read("id_column", options.id_column())
      .read("label_column", options.label_column())
      .read("ignore", options.ignore())
      .read("weights", options.weights())
      .read("gaussian", options.gaussian())
      .read("types", types)
      .finish();
  for (const auto& [column, word] : types) {
    options.types()[column] = Settings::chosen("types", word, kColumnKindNames);
  }
  return options;
}

DBMOptions with_settings(DBMOptions base, const py::dict& given) {
  Settings settings(given);
  settings.read("gaussian", base.gaussian()).read("groups", base.groups());
  if (base.gaussian() || !base.groups().empty()) {
    base.binarize(Binarize::None);
  }
  settings.choose("kind", base.kind(), kKindNames)
      .choose("recipe", base.recipe(), kRecipeNames)
      .choose("binarize", base.binarize(), kBinarizeNames)
      .read("mean_field_steps", base.mean_field_steps())
      .read("normalized", base.normalized())
      .read("learn_scale", base.learn_scale())
      .read("learn_shift", base.learn_shift())
      .read("weight_std", base.weight_std());
  bool gaps = false;
  settings.read("gaps", gaps).finish();
  base.schema().gaps |= gaps;
  return base;
}

ConvOptions with_settings(ConvOptions base, const py::dict& given) {
  std::optional<int64_t> side;
  Settings(given)
      .read("filters", base.filters())
      .read("pool", base.pool())
      .read("side", side)
      .read("activity", base.activity())
      .read("mean_field_steps", base.mean_field_steps())
      .read("mirror", base.mirror())
      .finish();
  TORCH_CHECK(!side || (*side >= 2 && *side <= 512), "expected a side from 2 to 512");
  return base.pixels(side ? *side * *side : base.pixels());
}

TrainOptions with_settings(TrainOptions base, const AnyModel& model, Settings& settings) {
  read_shared(base, settings);
  settings.choose("schedule", base.schedule(), kScheduleNames)
      .read("row_weights", base.row_weights());
  if (!std::holds_alternative<ConvDBM>(model)) {
    settings.read("tuning", base.tuning()).read("validation", base.validation());
  }
  if (std::holds_alternative<DBM>(model)) {
    settings.choose("negative_phase", base.negative_phase(), kPhaseNames)
        .read("chains", base.chains())
        .read("gibbs_steps", base.gibbs_steps())
        .read("temperatures", base.temperatures())
        .read("momentum", base.momentum())
        .read("l1", base.l1())
        .read("adam", base.adam())
        .read("orthogonalize", base.orthogonalize())
        .read("pretrain_epochs", base.pretrain_epochs())
        .read("narrow", base.narrow());
  } else if (!std::holds_alternative<ConvDBM>(model)) {
    settings.read("samples", base.samples());
  }
  if (std::holds_alternative<GaussianNetwork>(model)) {
    settings.choose("estimator", base.estimator(), kEstimatorNames);
  }
  return base;
}

FinetuneOptions with_settings(FinetuneOptions base, Settings& settings) {
  read_shared(base, settings);
  settings.read("tuning", base.tuning())
      .read("validation", base.validation())
      .read("patience", base.patience())
      .read("dropout", base.dropout())
      .read("input_dropout", base.input_dropout())
      .read("label_smoothing", base.label_smoothing())
      .read("balance", base.balance())
      .read("reshape", base.reshape())
      .read("mean_field_steps", base.mean_field_steps());
  return base;
}

}  // namespace bndbm::python
