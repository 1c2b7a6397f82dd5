#include "src/nn/layout.h"

#include <c10/util/accumulate.h>

#include "src/nn/input.h"

namespace bndbm {
namespace {

constexpr int64_t kMostMeanFieldSteps = 10000;

// A strong tie to a random layer above would silence many units before they have learned anything.
constexpr double kFirstScale = 0.5;

// A first layer that is wider than its input starts as mostly noise. If it were also sparse and
// strongly tied to the layer above, the two would form deep modes that no chain finds.
double overcomplete_discount(const DBMOptions& options) {
  const auto& sizes = options.sizes();
  return std::sqrt(std::min(static_cast<double>(sizes[0]) / static_cast<double>(sizes[1]), 1.0));
}

// The bias at which about 25 units are on, but no more than half and no fewer than 1 in 20.
double sparse_bias(int64_t units) {
  const double activity = std::clamp(25.0 / static_cast<double>(units), 0.05, 0.5);
  return std::log(activity / (1 - activity));
}

engine::UnitsPointer units_for(const std::string& kind, const std::vector<int64_t>& groups,
                               int64_t size) {
  if (kind != engine::kSoftmax && groups.empty()) {
    return engine::units_named(kind);
  }
  TORCH_CHECK(kind == engine::kSoftmax && !groups.empty(),
              "DBM: only visible units of the kind 'softmax' have groups, and they must");
  TORCH_CHECK(std::ranges::min(groups) >= 1 && std::ranges::max(groups) <= size &&
                  c10::sum_integers(groups) == size,
              "DBM: expected groups of 1 or more units that add up to ", size, ", got ",
              at::IntArrayRef(groups));
  return engine::softmax(groups);
}

}  // namespace

void check_layout(const DBMOptions& options) {
  const at::IntArrayRef sizes = options.sizes();
  TORCH_CHECK(sizes.size() >= 2 && std::ranges::min(sizes) >= 1,
              "DBM: expected a visible size and at least one hidden size, all above 0, got ",
              sizes);
  TORCH_CHECK(options.mean_field_steps() >= 1 && options.mean_field_steps() <= kMostMeanFieldSteps,
              "DBM: expected from 1 to ", kMostMeanFieldSteps, " mean-field steps, got ",
              options.mean_field_steps());
  TORCH_CHECK(std::isfinite(epsilon_of(options)) && epsilon_of(options) > 0,
              "DBM: expected an epsilon above 0, got ", epsilon_of(options));
  const double spread = options.weight_std().value_or(0);
  TORCH_CHECK(std::isfinite(spread) && spread >= 0, "DBM: expected a weight_std of 0 or more, got ",
              spread);
  for (const int64_t layer : options.normalized().value_or(std::vector<int64_t>())) {
    TORCH_CHECK(options.kind() == Kind::BatchNormalized,
                "DBM: only a batch-normalized model has normalized layers");
    TORCH_CHECK(layer >= 1 && layer < std::ssize(sizes), "DBM: cannot normalize layer ", layer,
                "; the hidden layers are 1 to ", sizes.size() - 1);
  }
  TORCH_CHECK(options.unit_kinds().empty() || options.unit_kinds().size() == sizes.size(),
              "DBM: expected a kind of unit for each of ", sizes.size(), " layers, got ",
              options.unit_kinds().size());
  const bool is_gaussian = has_gaussian_units(options);
  TORCH_CHECK(
      std::ranges::count(options.unit_kinds(), engine::kGaussian) <= (is_gaussian ? 1 : 0) &&
          (is_gaussian || !options.gaussian()),
      "DBM: only visible units can be Gaussian, and those of a Gaussian schema must be");
  TORCH_CHECK(visible_units(options)->range() == ValueRange() ||
                  options.binarize() == Binarize::None ||
                  (is_gaussian && options.binarize() == Binarize::Sample),
              "DBM: only visible units of 0 and 1 can be binarized; choose Binarize::None");
  check_schema("DBM", options.schema(), sizes[0], options.groups());
}

std::string unit_kind(const DBMOptions& options, size_t layer) {
  if (!options.unit_kinds().empty()) {
    return options.unit_kinds().at(layer);
  }
  if (layer == 0 && options.gaussian()) {
    return engine::kGaussian;
  }
  return layer == 0 && !options.groups().empty() ? engine::kSoftmax : engine::kBernoulli;
}

engine::UnitsPointer units_of(const DBMOptions& options, size_t layer) {
  return units_for(unit_kind(options, layer),
                   layer == 0 ? options.groups() : std::vector<int64_t>(),
                   options.sizes().at(layer));
}

engine::UnitsPointer units_of(const LayerImpl& layer) {
  return units_for(layer.options.unit_kind(), layer.options.groups(), layer.options.units());
}

ValueRange visible_range(const DBMOptions& options) {
  const ValueRange range = visible_units(options)->range();
  return takes_gaps(options) ? range.with_gaps() : range;
}

bool is_normalized(const DBMOptions& options, int64_t layer) {
  if (const auto& chosen = options.normalized()) {
    return std::ranges::count(*chosen, layer) > 0;
  }
  return options.kind() == Kind::BatchNormalized && layer > 1;
}

// A wide layer sends more back to each unit below it, so each of its own units must count for less.
double target_scale(const DBMOptions& options, int64_t layer) {
  const auto& sizes = options.sizes();
  const double narrowing =
      static_cast<double>(sizes[layer - 1]) / static_cast<double>(sizes[layer]);
  return std::min(2 * std::cbrt(narrowing), 4.0) * overcomplete_discount(options);
}

LayerOptions layer_options(const DBMOptions& options, int64_t index) {
  const int64_t units = options.sizes()[index];
  LayerOptions layer(index == 0 ? 0 : options.sizes()[index - 1], units);
  layer.unit_kind(unit_kind(options, index));
  if (index == 0) {
    return layer.groups(options.groups());
  }
  const RecipeRules& rules = rules_of(options);
  const bool normalized = is_normalized(options, index);
  layer.weight_std(options.weight_std().value_or(normalized   ? rules.normalized_weight_std
                                                 : index == 1 ? rules.first_weight_std
                                                              : rules.upper_weight_std));
  if (rules.starts_sparse && index == 1 && !normalized) {
    layer.initial_bias(overcomplete_discount(options) * sparse_bias(units));
  }
  if (normalized) {
    layer.normalization(NormalizationOptions(units)
                            .initial_scale(!rules.steers_scale     ? 1
                                           : options.learn_scale() ? kFirstScale
                                                                   : target_scale(options, index))
                            .epsilon(epsilon_of(options))
                            .learn_scale(options.learn_scale())
                            .learn_shift(options.learn_shift())
                            .stepwise(rules.statistics == Statistics::EachStep));
  }
  return layer;
}

}  // namespace bndbm
