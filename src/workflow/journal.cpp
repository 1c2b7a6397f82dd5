#include <bndbm/inference/partition.h>
#include <bndbm/measures/couplings.h>
#include <bndbm/measures/health.h>
#include <bndbm/measures/likelihood.h>
#include <bndbm/workflow/journal.h>
#include <c10/util/overloaded.h>

#include "src/directed/description.h"
#include "src/engine/partition.h"
#include "src/io/report.h"
#include "src/nn/conv/description.h"
#include "src/nn/conv/inference.h"
#include "src/nn/description.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/storage/file.h"
#include "src/training/loop.h"
#include "src/workflow/images.h"
#include "src/workflow/log.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

// About so many rows of the data and of the held-out data are measured after an epoch.
constexpr int64_t kRowsMeasured = 1000;

// A short run of AIS with the same random numbers each time: good for a trend, but optimistic.
double quick_bound(const DBM& model, const at::Tensor& rows) {
  constexpr double kMostBitsEnumerated = 14;
  const bool small = enumerated_bits(fold(*model)) <= kMostBitsEnumerated;
  const auto options = LikelihoodOptions()
                           .method(small ? Method::Exact : Method::Ais)
                           .ais(AisOptions().chains(32).temperatures(2000))
                           .reverse(false)
                           .bound_only(true);
  return likelihood(model, rows, options, generator_for({})).bound;
}

Json measure_dbm(const DBM& model, const Examples& data, const std::optional<Examples>& held_out,
                 const Progress& progress) {
  constexpr int64_t kMostBounds = 20;
  const at::Tensor train = spread_rows(data.outputs.rows, kRowsMeasured);
  Json line{{"reconstruction_error", reconstruction_error(model, train)}};
  if (held_out) {
    const at::Tensor valid = spread_rows(held_out->outputs.rows, kRowsMeasured);
    line["valid_reconstruction_error"] = reconstruction_error(model, valid);
    const int64_t interval = (progress.epochs - 1) / kMostBounds + 1;
    if (model->has_energy() && (progress.epochs - progress.epoch) % interval == 0) {
      line["valid_bound"] = quick_bound(model, valid);
    }
  }
  line["layers"] = Json::parse(health_json(layer_health(model, train)));
  return line;
}

// The share of the whitened patches' variance that the first layer's means do not give back.
Json measure_conv(const ConvDBMImpl& model, const Images& images) {
  constexpr int64_t kImagesMeasured = 32;
  const at::Tensor numbers = at::arange(0, images.size(), images.size() / kImagesMeasured + 1);
  const LayerImpl& first = *model.hidden[0];
  at::Tensor sums = at::zeros({3}, at::kDouble);
  for (const at::Tensor& maps :
       conv::read_maps(model.options, images, numbers, first.bias.scalar_type())) {
    const at::Tensor states = conv::visible_states(model, maps.to(first.bias.device()));
    const at::Tensor means = model.hidden[0].ptr()->forward(states);
    sums += at::stack({(states - means.matmul(first.weight.t())).square().mean(),
                       states.square().mean(), means.mean()})
                .cpu();
  }
  return {{"reconstruction_error", (sums[0] / sums[1].clamp_min(1e-12)).item<double>()},
          {"activity", sums[2].item<double>() / static_cast<double>(numbers.size(0))}};
}

template <typename Model>
Json measure_directed(Model model, const Examples& data, const std::optional<Examples>& held_out) {
  constexpr int64_t kSamplesMeasured = 20;
  const auto mean_of = [&](const Examples& some) {
    const Estimate found = model->log_likelihood(spread_rows(some.inputs.rows, kRowsMeasured),
                                                 spread_rows(some.outputs.rows, kRowsMeasured),
                                                 kSamplesMeasured, generator_for({}));
    return found.value.mean().item<double>();
  };
  Json line{{"log_likelihood", mean_of(data)}};
  if (held_out) {
    line["valid_log_likelihood"] = mean_of(*held_out);
  }
  return line;
}

}  // namespace

struct Journal::State {
  [[nodiscard]] Json measure(const Progress& progress) const {
    const auto& valid = options.valid();
    const auto& accuracy = progress.valid_accuracy;
    const Json of_classifier = accuracy ? Json{{"valid_accuracy", *accuracy}} : Json::object();
    return std::visit(
        c10::overloaded([&](const DBM& one) { return measure_dbm(one, data, valid, progress); },
                        [&](const ConvDBM& one) { return measure_conv(*one, data.outputs.images); },
                        [&](const Classifier&) { return Json(of_classifier); },
                        [&](const ConvClassifier&) { return Json(of_classifier); },
                        [&](const auto& one) { return measure_directed(one, data, valid); }),
        model);
  }

  [[nodiscard]] bool has_pictures() const {
    const DBM* dbm = std::get_if<DBM>(&model);
    return conv_body(model) != nullptr ||
           (dbm != nullptr && (*dbm)->options.groups().empty() &&
            !picture_shape(data.outputs.rows.width(), (*dbm)->options.image_shape()).empty());
  }

  AnyModel model;
  Examples data;
  JournalOptions options;
  std::optional<double> held_out = {};  // The watch's latest figure since the last line.
  EpochLog log{options.log(), options.resumes()};
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

Journal::Journal(AnyModel model, Examples data, JournalOptions options)
    : state_(new State{std::move(model), std::move(data), std::move(options)}) {
  if (const auto& folder = state_->options.pictures()) {
    TORCH_CHECK(state_->has_pictures(), "rows of ", state_->data.outputs.rows.width(),
                " values are not pictures of a known shape; leave out --pictures");
    std::filesystem::create_directories(*folder);
    check_writable(*folder / "samples.png");
  }
}

Journal::~Journal() = default;

void Journal::operator()(const Progress& progress) {
  const JournalOptions& options = state_->options;
  const bool is_wanted =
      options.valid() || options.log() || options.report() || progress.valid_accuracy;
  state_->held_out = progress.held_out ? progress.held_out : state_->held_out;
  if (!is_wanted || !progress.ends_epoch || progress.pretraining_layer > 0) {
    return;
  }
  const PlainMath plain_math;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - state_->start;
  Json line{{"epoch", progress.epoch},
            {"step", progress.step},
            {"seconds", taken.count()},
            {"learning_rate", progress.learning_rate}};
  if (const auto figure = std::exchange(state_->held_out, std::nullopt)) {
    line["held_out"] = *figure;
  }
  line.update(state_->measure(progress));
  state_->log.add(line);
}

std::vector<std::pair<std::string, double>> Journal::held_out() const {
  const std::vector<Json>& lines = state_->log.lines();
  std::vector<std::pair<std::string, double>> found;
  for (const char* name :
       {"valid_accuracy", "valid_log_likelihood", "valid_bound", "valid_reconstruction_error"}) {
    if (!lines.empty() && lines.back().contains(name) && lines.back()[name].is_number()) {
      found.emplace_back(name, lines.back()[name].get<double>());
    }
  }
  return found;
}

void Journal::finish(const std::string& title, const std::string& settings) const {
  const JournalOptions& options = state_->options;
  std::vector<Picture> pictures;
  if ((options.pictures() || options.report()) && state_->has_pictures()) {
    const ConvDBMImpl* body = conv_body(state_->model);
    pictures = body != nullptr ? std::vector{filter_picture(*body)}
                               : model_pictures(std::get<DBM>(state_->model),
                                                state_->data.outputs.rows.slice(0, kRowsMeasured));
  }
  for (const Picture& picture : pictures) {
    if (options.pictures()) {
      write_file(*options.pictures() / (picture.name + ".png"), picture.png);
    }
  }
  if (options.report()) {
    Json shown = Json::parse(settings);
    shown.update(std::visit([](const auto& one) { return describe(*one); }, state_->model));
    shown.erase("groups");
    for (const std::string side : {"", "input_", "output_"}) {
      shown.erase(side + "columns");
      shown.erase(side + "schema");
    }
    std::vector<Histogram> histograms;
    if (const DBM* dbm = std::get_if<DBM>(&state_->model);
        dbm != nullptr && !(*dbm)->options.schema().types.empty()) {
      const Schema& schema = (*dbm)->options.schema();
      histograms = column_histograms(*dbm, state_->data.outputs.rows);
      if (!schema.alphabet.empty() && (*dbm)->has_energy() && schema.types.size() > 1 &&
          std::ssize(schema.types) <= kMostCoupledColumns) {
        pictures.push_back(contact_map(*dbm));
      }
    }
    write_file(*options.report(),
               format_report(title, shown, state_->log.lines(), pictures, histograms));
  }
  state_->log.check();
}

}  // namespace bndbm
