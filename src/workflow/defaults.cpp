#include <bndbm/workflow/defaults.h>

#include <numeric>

#include "src/nn/recipe.h"

namespace bndbm {
namespace {

template <typename Options>
Options directed_options(const Examples& data, std::vector<int64_t> sizes) {
  std::erase(sizes, 0);
  // The options list the layers in the order in which they are drawn.
  if (data.inputs.rows.width() == 0) {
    std::ranges::reverse(sizes);
  }
  sizes.push_back(data.outputs.rows.width());
  return Options(data.inputs.rows.width(), sizes)
      .input_schema(data.inputs.schema)
      .output_schema(data.outputs.schema);
}

}  // namespace

DBMOptions dbm_options_for(const Dataset& data, std::vector<int64_t> hidden, Kind kind,
                           Recipe recipe, NegativePhase phase) {
  DBMOptions options(hidden.empty() ? std::vector<int64_t>{500, 100} : std::move(hidden));
  options.kind(kind).recipe(recipe).schema(data.schema);
  if (kind == Kind::BatchNormalized && phase == NegativePhase::Probabilities &&
      rules_of(options).has_cd_prob_variant) {
    std::vector<int64_t> all(options.sizes().size());
    std::iota(all.begin(), all.end(), 1);
    options.normalized(all).learn_scale(false);
  }
  options.sizes().insert(options.sizes().begin(), data.rows.width());
  return options;
}

SBNOptions sbn_options_for(const Examples& data, const std::vector<int64_t>& hidden) {
  return directed_options<SBNOptions>(data,
                                      hidden.empty() ? std::vector<int64_t>{200, 200} : hidden);
}

GaussianOptions gaussian_options_for(const Examples& data, const std::vector<int64_t>& hidden) {
  return directed_options<GaussianOptions>(data, hidden.empty() ? std::vector<int64_t>{8} : hidden);
}

}  // namespace bndbm
