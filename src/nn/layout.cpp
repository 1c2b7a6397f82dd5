#include "src/nn/layout.h"

#include "src/nn/input.h"

namespace bndbm {
namespace {

// A strong tie to a random layer above would silence many units before they have learned anything.
constexpr double kFirstScale = 0.5;

// A first layer that is wider than its input starts as mostly noise. If it were also sparse and
// strongly tied to the layer above, the two would form deep modes that no chain finds.
double boldness(const DBMOptions& options) {
  const auto& sizes = options.sizes();
  return std::sqrt(std::min(static_cast<double>(sizes[0]) / static_cast<double>(sizes[1]), 1.0));
}

// The bias at which about 25 units are on, but no more than half and no fewer than 1 in 20.
double sparse_bias(int64_t units) {
  const double activity = std::clamp(25.0 / static_cast<double>(units), 0.05, 0.5);
  return std::log(activity / (1 - activity));
}

}  // namespace

void check_layout(const DBMOptions& options) {
  const at::IntArrayRef sizes = options.sizes();
  TORCH_CHECK(sizes.size() >= 2 && std::ranges::min(sizes) >= 1,
              "DBM: expected a visible size and at least one hidden size, all above 0, got ",
              sizes);
  TORCH_CHECK(options.mean_field_steps() >= 1, "DBM: expected at least 1 mean-field step, got ",
              options.mean_field_steps());
  const double spread = options.weight_std().value_or(0);
  TORCH_CHECK(std::isfinite(spread) && spread >= 0, "DBM: expected a weight_std of 0 or more, got ",
              spread);
  for (const int64_t layer : options.normalized().value_or(std::vector<int64_t>())) {
    TORCH_CHECK(options.kind() == Kind::BatchNormalized,
                "DBM: only a batch-normalized model has normalized layers");
    TORCH_CHECK(layer >= 1 && layer < std::ssize(sizes), "DBM: cannot normalize layer ", layer,
                "; the hidden layers are 1 to ", sizes.size() - 1);
  }
  check_names("DBM", options.columns(), sizes[0]);
  check_image_shape("DBM", options.image_shape(), sizes[0]);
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
  return std::min(2 * std::cbrt(narrowing), 4.0) * boldness(options);
}

// The `stable` starting point is explained in docs/model.md; the others start as the paper does.
LayerOptions layer_options(const DBMOptions& options, int64_t index) {
  const int64_t units = options.sizes()[index];
  if (index == 0) {
    return {0, units};
  }
  const bool stable = options.recipe() == Recipe::Stable;
  const bool normalized = is_normalized(options, index);
  LayerOptions layer(options.sizes()[index - 1], units);
  layer.weight_std(0.1);
  if (stable) {
    layer.weight_std(normalized ? 0.3 : index == 1 ? 0.05 : 0.1);
    layer.initial_bias(index == 1 && !normalized ? boldness(options) * sparse_bias(units) : 0);
  }
  layer.weight_std(options.weight_std().value_or(layer.weight_std()));
  if (normalized) {
    layer.normalization(NormalizationOptions(units)
                            .initial_scale(!stable                 ? 1
                                           : options.learn_scale() ? kFirstScale
                                                                   : target_scale(options, index))
                            .epsilon(epsilon_of(options))
                            .learn_scale(options.learn_scale())
                            .learn_shift(options.learn_shift())
                            .stepwise(options.recipe() == Recipe::Paper));
  }
  return layer;
}

}  // namespace bndbm
