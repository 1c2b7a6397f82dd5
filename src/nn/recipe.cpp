#include "src/nn/recipe.h"

#include <map>

namespace bndbm {

const RecipeRules& rules_of(const DBMOptions& options) {
  static const std::map<Recipe, RecipeRules> table{{Recipe::Stable,
                                                    {.statistics = Statistics::SampledInput,
                                                     .epsilon = 1,
                                                     .centers = true,
                                                     .first_weight_std = 0.05,
                                                     .normalized_weight_std = 0.3,
                                                     .upper_weight_std = 0.1,
                                                     .starts_sparse = true,
                                                     .visible_bias_from_data = true,
                                                     .steers_scale = true,
                                                     .keeps_gains = false,
                                                     .learning_rate = 0.1,
                                                     .rate_falls = true,
                                                     .orthogonalizes = true,
                                                     .has_cd_prob_variant = false,
                                                     .remedy = ""}},
                                                   {Recipe::Exact,
                                                    {.statistics = Statistics::WholeSignal,
                                                     .epsilon = 1e-5,
                                                     .centers = false,
                                                     .first_weight_std = 0.1,
                                                     .normalized_weight_std = 0.1,
                                                     .upper_weight_std = 0.1,
                                                     .starts_sparse = false,
                                                     .visible_bias_from_data = true,
                                                     .steers_scale = false,
                                                     .keeps_gains = true,
                                                     .learning_rate = 0.01,
                                                     .rate_falls = true,
                                                     .orthogonalizes = false,
                                                     .has_cd_prob_variant = false,
                                                     .remedy = ", or the stable recipe"}},
                                                   {Recipe::Paper,
                                                    {.statistics = Statistics::EachStep,
                                                     .epsilon = 1e-5,
                                                     .centers = false,
                                                     .first_weight_std = 0.1,
                                                     .normalized_weight_std = 0.1,
                                                     .upper_weight_std = 0.1,
                                                     .starts_sparse = false,
                                                     .visible_bias_from_data = false,
                                                     .steers_scale = false,
                                                     .keeps_gains = false,
                                                     .learning_rate = 0.01,
                                                     .rate_falls = false,
                                                     .orthogonalizes = false,
                                                     .has_cd_prob_variant = true,
                                                     .remedy = ", or the stable recipe"}}};
  return table.at(options.recipe());
}

}  // namespace bndbm
