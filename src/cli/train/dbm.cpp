#include "src/cli/inputs.h"
#include "src/cli/layers.h"
#include "src/cli/train/request.h"
#include "src/nn/description.h"
#include "src/storage/file.h"
#include "src/training/loop.h"
#include "src/training/names.h"

namespace bndbm::cli {
namespace {

const Names<bool> kSwitchNames{{"on", true}, {"off", false}};
const Names<bool> kLearningNames{{"learned", true}, {"fixed", false}};

// A short run of AIS with the same random numbers each time: good for a trend, but optimistic.
double quick_bound(const DBM& model, const at::Tensor& rows) {
  constexpr int64_t kMostUnitsEnumerated = 14;
  const bool small = enumerated_units(model->energy_parameters()) <= kMostUnitsEnumerated;
  const auto options = LikelihoodOptions()
                           .method(small ? Method::Exact : Method::Ais)
                           .ais(AisOptions().chains(32).temperatures(2000))
                           .reverse(false)
                           .samples(1);
  return likelihood(model, rows, options, generator_for({})).bound;
}

Json measure_dbm(const DBM& model, const at::Tensor& train, const at::Tensor& valid,
                 const Progress& progress) {
  constexpr int64_t kMostBounds = 20;
  Json line{{"reconstruction_error", reconstruction_error(model, train)}};
  if (valid.defined()) {
    line["valid_reconstruction_error"] = reconstruction_error(model, valid);
    const int64_t interval = (progress.epochs - 1) / kMostBounds + 1;
    if (model->has_energy() && (progress.epochs - progress.epoch) % interval == 0) {
      line["valid_bound"] = quick_bound(model, valid);
    }
  }
  line["layers"] = to_json(layer_health(model, train));
  return line;
}

}  // namespace

void DbmTraining::declare(Arguments& arguments, TrainOptions& training) {
  arguments.choice("--recipe", model_.recipe(), kRecipeNames, "How the model starts and learns");
  arguments.number("--mean-field-steps", model_.mean_field_steps(), 1, 1e4, "Passes of inference");
  arguments.number("--normalize", normalized_, 1, 1e3,
                   "Normalized layers (default: all but the first)");
  arguments.choice("--gamma", learn_scale_, kLearningNames,
                   "The normalization's scale (default: learned)");
  arguments.choice("--beta", model_.learn_shift(), kLearningNames, "The normalization's shift");
  arguments.number("--weight-std", model_.weight_std(), 0, 10, "The spread of the initial weights");
  arguments.number("--chains", training.chains(), 1, 1e6, "Persistent Gibbs chains");
  arguments.number("--gibbs-steps", training.gibbs_steps(), 1, 1e6, "Gibbs sweeps in a step");
  arguments.number("--momentum", training.momentum(), 0, 0.9999,
                   "The share of the last update that is kept");
  arguments.choice("--orthogonalize", training.orthogonalize(), kSwitchNames,
                   "Orthogonal updates between hidden layers (default: on for stable)");
  arguments.choice("--negative-phase", training.negative_phase(), kPhaseNames,
                   "Where the model's samples come from");
  arguments.number("--temperatures", training.temperatures(), 2, 1e3, "The ladder for tempering");
  arguments.number("--pretrain-epochs", training.pretrain_epochs(), 0, 1e7,
                   "Greedy epochs for each layer first");
  arguments.choice("--narrow", training.narrow(), kSwitchNames, "16-bit weights in the chains");
  arguments.text("--pictures", pictures_,
                 "Write samples, filters and reconstructions to this folder");
}

Json DbmTraining::run(TrainRequest& request, Kind kind, at::Device device) {
  Supervisor& supervisor = request.supervisor;
  const Dataset data = read_rows(request.data, request.reading);
  if (pictures_ && supervisor.is_first_rank) {
    TORCH_CHECK(!picture_shape(data.rows.width(), data.image_shape).empty(), "rows of ",
                data.rows.width(),
                " values are not pictures of a known shape; leave out --pictures");
    std::filesystem::create_directories(*pictures_);
    check_writable(std::filesystem::path(*pictures_) / "samples.png");
  }
  model_.kind(kind);
  DBM model = as_usage([&] { return new_model(request, data); });
  const at::Tensor valid =
      request.valid
          ? spread_rows(read_rows(*request.valid, request.reading, schema_of(model_)).rows,
                        kRowsMeasured)
          : at::Tensor();
  const auto measure = [&](const Progress& progress) {
    return measure_dbm(model, spread_rows(data.rows, kRowsMeasured), valid, progress);
  };
  Trainer trainer = as_usage([&] {
    return Trainer(model, supervisor.attach(request.training, measure, valid.defined()));
  });
  model->to(device);

  Json result{{"out", request.out},
              {"rows", data.rows.size()},
              {"epochs", epochs_for(request.training, data.rows.size())}};
  result.update(supervisor.run([&] { return trainer.fit(data.rows); }));
  if (supervisor.is_first_rank) {
    save(model, request.out);
    write_extras(request, model, data.rows, result);
  }
  return result;
}

DBM DbmTraining::new_model(const TrainRequest& request, const Dataset& data) {
  std::vector<int64_t> sizes =
      request.layers.empty() ? std::vector<int64_t>{500, 100} : request.layers;
  // The paper's CD-prob variant normalizes every hidden layer and fixes the scale.
  const bool variant = model_.kind() == Kind::BatchNormalized && model_.recipe() == Recipe::Paper &&
                       request.training.negative_phase() == NegativePhase::Probabilities;
  if (variant && normalized_.empty()) {
    normalized_.resize(sizes.size());
    std::iota(normalized_.begin(), normalized_.end(), 1);
  }
  if (!normalized_.empty()) {
    model_.normalized(normalized_);
  }
  sizes.insert(sizes.begin(), data.rows.width());
  return DBM(model_.sizes(sizes)
                 .image_shape(data.image_shape)
                 .columns(data.columns)
                 .binarize(request.binarize.value_or(model_.binarize()))
                 .learn_scale(learn_scale_.value_or(!variant)));
}

void DbmTraining::write_extras(const TrainRequest& request, const DBM& model, const Rows& rows,
                               const Json& result) const {
  const bool draws = (pictures_ || request.supervisor.has_report()) &&
                     !picture_shape(rows.width(), model_.image_shape()).empty();
  const std::vector<Picture> pictures =
      draws ? model_pictures(model, rows.slice(0, kRowsMeasured)) : std::vector<Picture>();
  for (const Picture& picture : pictures) {
    if (pictures_) {
      write_file(std::filesystem::path(*pictures_) / (picture.name + ".png"), picture.png);
    }
  }
  const TrainOptions& training = request.training;
  Json settings{{"data", request.data},
                {"negative_phase", name_of(kPhaseNames, training.negative_phase())},
                {"batch_size", training.batch_size()},
                {"chains", training.chains()},
                {"gibbs_steps", training.gibbs_steps()}};
  settings.update(describe(*model));
  settings.update(result);
  request.supervisor.write_report(request.out, settings, pictures);
}

}  // namespace bndbm::cli
