// All that a recipe decides. docs/model.md gives the reasons.
#pragma once

#include <bndbm/nn/dbm.h>

namespace bndbm {

/// Where the mean and the variance of a normalized signal come from.
enum class Statistics : uint8_t {
  SampledInput,  ///< Running, of what sampled states of the layer below send.
  WholeSignal,   ///< Running, of the whole mean-field signal.
  EachStep,      ///< The batch's own at each pass, which leaves the model with no energy.
};

struct RecipeRules {
  Statistics statistics;
  double epsilon;
  /// Whether a batch-normalized model is centered too.
  bool centers;

  /// The spread of the initial weights into the first, a normalized and any other hidden layer.
  double first_weight_std;
  double normalized_weight_std;
  double upper_weight_std;
  /// Whether few units of the first hidden layer are on at the start.
  bool starts_sparse;
  bool visible_bias_from_data;

  /// Whether γ starts small, learns slowly and is drawn towards a target.
  bool steers_scale;
  /// Whether the gradients keep the factors γ̄ of Appendix E.
  bool keeps_gains;
  double learning_rate;
  bool rate_falls;
  bool orthogonalizes;
  /// Whether a run tunes itself by default.
  bool tunes;
  /// Whether tuning then damps the leading directions of a centered model.
  bool damps;
  /// Whether passing probabilities also normalizes every hidden layer and fixes γ.
  bool has_cd_prob_variant;
  /// What else to try, besides a lower rate, after a run has diverged.
  const char* remedy;
};

const RecipeRules& rules_of(const DBMOptions& options);

}  // namespace bndbm
