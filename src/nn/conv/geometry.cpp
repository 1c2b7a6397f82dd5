#include "src/nn/conv/geometry.h"

#include <ATen/ATen.h>
#include <c10/util/accumulate.h>

#include "torch_ops/transfer.h"

namespace bndbm::conv {
namespace {

// `weight_of(distance, step)` takes each place's distance from each cell's middle.
template <typename Weight>
at::Tensor pooling_matrix(int64_t from, int64_t to, const at::Tensor& like,
                          const Weight& weight_of) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const at::Tensor middles = (at::arange(to, at::kDouble).unsqueeze(1) + 0.5) * step;
  const at::Tensor weights = weight_of((at::arange(from, at::kDouble) + 0.5 - middles).abs(), step);
  return sent_to((weights / weights.sum(1, true)).to(like.dtype()), like.device());
}

void check_between(const char* name, int64_t value, int64_t least, int64_t most) {
  TORCH_CHECK(value >= least && value <= most, "ConvDBM: expected ", name, " from ", least, " to ",
              most, ", got ", value);
}

}  // namespace

void check_options(const ConvOptions& options) {
  check_between("channels", options.channels(), 1, 16);
  check_between("a patch", options.patch(), 2, 32);
  check_between("the values in a patch", patch_values(options), 1, 4096);
  check_between("layers", std::ssize(options.filters()), 1, 2);
  for (const int64_t filters : options.filters()) {
    check_between("filters", filters, 1, 8192);
  }
  check_between("a pool", options.pool(), 1, 32);
  check_between("pixels", options.pixels(), options.patch() * options.patch(), 512 * 512);
  check_between("mean_field_steps", options.mean_field_steps(), 1, 100);
  const double activity = options.activity().value_or(0.5);
  TORCH_CHECK(activity > 0 && activity < 1, "ConvDBM: expected an activity between 0 and 1, got ",
              activity);
  const Schema& schema = options.schema();
  for (const double scale : {schema.scale.value_or(1), schema.byte_scale.value_or(1)}) {
    TORCH_CHECK(std::isfinite(scale) && scale > 0, "ConvDBM: expected a scale above 0");
  }
  TORCH_CHECK((schema == Schema{.scale = schema.scale, .byte_scale = schema.byte_scale}),
              "ConvDBM: expected a schema with only its scales");
}

int64_t patch_values(const ConvOptions& options) {
  return options.patch() * options.patch() * options.channels();
}

int64_t mixed_channels(const ConvOptions& options) {
  return std::min<int64_t>(options.filters().front(), 96);
}

int64_t kept_directions(const ConvOptions& options) {
  return std::min<int64_t>(kUpperPatch * kUpperPatch * mixed_channels(options), 192);
}

int64_t count_features(const ConvOptions& options) {
  return options.pool() * options.pool() * c10::sum_integers(options.filters());
}

double activity_of(const ConvOptions& options, size_t layer) {
  constexpr double kFiltersOn = 12;
  const double share = options.activity().value_or(
      std::clamp(kFiltersOn / static_cast<double>(options.filters()[layer]), 0.01, 0.1));
  const double odds = share / (1 - share) * (layer == 0 ? 1 : 3);
  return odds / (1 + odds);
}

Shape fitted_shape(const ConvOptions& options, Shape shape) {
  const double share =
      static_cast<double>(options.pixels()) / static_cast<double>(shape[0] * shape[1]);
  const double factor = std::abs(share - 1) <= kPixelsLeeway ? 1 : std::sqrt(share);
  for (int64_t& side : shape) {
    side = std::clamp<int64_t>(std::llround(static_cast<double>(side) * factor), options.patch(),
                               options.pixels() / options.patch());
  }
  return shape;
}

ops::Pooling soft_pooling(Shape from, Shape to, const at::Tensor& like) {
  const auto tent = [](const at::Tensor& distance, double step) {
    return (1 - distance / std::max(step, 1.0)).clamp_min(0);
  };
  return {pooling_matrix(from[0], to[0], like, tent), pooling_matrix(from[1], to[1], like, tent)};
}

ops::Pooling cell_pooling(Shape from, const at::Tensor& like) {
  const auto matrix = [&](int64_t places) {
    return pooling_matrix(places, std::max((places + kCell / 2) / kCell, kUpperPatch), like,
                          [](const at::Tensor& distance, double step) {
                            return ((step + 1) / 2 - distance).clamp(0, std::min(step, 1.0));
                          });
  };
  return {matrix(from[0]), matrix(from[1])};
}

}  // namespace bndbm::conv
