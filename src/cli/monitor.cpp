#include "src/cli/monitor.h"

#include <ATen/CPUGeneratorImpl.h>
#include <fmt/format.h>

#include "src/cli/inputs.h"
#include "src/nn/rows.h"

namespace bndbm::cli {
namespace {

constexpr int64_t kRowsMeasured = 1000;
constexpr int64_t kMostBounds = 20;

// A short run of AIS with the same random numbers each time: good for a trend, but optimistic.
double quick_bound(const DBM& model, const at::Tensor& rows) {
  constexpr int64_t kMostUnitsEnumerated = 14;
  const bool small = enumerated_units(model->energy_parameters()) <= kMostUnitsEnumerated;
  const auto options = LikelihoodOptions()
                           .method(small ? Method::Exact : Method::Ais)
                           .ais(AisOptions().chains(32).temperatures(2000))
                           .reverse(false)
                           .samples(1);
  return likelihood(model, rows, options, at::detail::createCPUGenerator(0)).bound;
}

}  // namespace

Monitor::Monitor(DBM model, const at::Tensor& train, at::Tensor valid,
                 const std::optional<std::string>& log)
    : model_(std::move(model)),
      train_(spread_rows(train, kRowsMeasured)),
      valid_(std::move(valid)) {
  if (log) {
    log_.open(*log);
  }
}

std::string Monitor::measure(const Progress& progress, double seconds) {
  Json line{{"epoch", progress.epoch},
            {"step", progress.step},
            {"seconds", seconds},
            {"learning_rate", progress.learning_rate},
            {"reconstruction_error", reconstruction_error(model_, train_)}};
  std::string note;
  if (valid_.defined()) {
    const at::Tensor rows = spread_rows(valid_, kRowsMeasured);
    const double error = reconstruction_error(model_, rows);
    line["valid_reconstruction_error"] = error;
    const int64_t interval = (progress.epochs - 1) / kMostBounds + 1;
    if (!model_->has_energy()) {
      note = fmt::format("valid reconstruction error {:.4f}", error);
    } else if ((progress.epochs - progress.epoch) % interval == 0) {
      const double bound = quick_bound(model_, rows);
      line["valid_bound"] = bound;
      note = fmt::format("valid bound {:.1f}", bound);
    }
  }
  line["layers"] = to_json(layer_health(model_, train_));
  if (log_.is_open() && !(log_ << line.dump() << '\n' << std::flush)) {
    fmt::print(stderr, "bndbm: warning: the log cannot be written; training goes on without it\n");
    log_.close();
  }
  lines_.push_back(line);
  return note;
}

}  // namespace bndbm::cli
