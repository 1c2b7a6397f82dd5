// The options of a new model that fits some data. `hidden` lists the sizes of its hidden layers
// from the data's side, and is empty for the default ones. A directed model has none for {0}.
#pragma once

#include <bndbm/workflow/inputs.h>

namespace bndbm {

/// By default 500, 100; for typed columns one layer that suits their number; and for a table of
/// Gaussian units one of 500. The paper's recipe
/// with `NegativePhase::Probabilities` is its CD-prob variant, which normalizes every hidden layer
/// and fixes γ.
BNDBM_API DBMOptions dbm_options_for(const Dataset& data, std::vector<int64_t> hidden = {},
                                     Kind kind = Kind::BatchNormalized,
                                     Recipe recipe = Recipe::Stable,
                                     NegativePhase phase = NegativePhase::Persistent);

/// How such a model trains: with the data's weights, and a typed table by contrastive divergence.
BNDBM_API TrainOptions train_options_for(const Dataset& data);

/// A classifier to fine-tune on `data`: `source` itself, or one that starts from that Boltzmann
/// machine. If the `labels` are one of its typed columns, it will never look at that column.
BNDBM_API AnyModel classifier_for(const AnyModel& source, const Dataset& data,
                                  const std::vector<std::string>& labels);

/// For the data of `read_images`: their channels, and their median area up to 64 x 64 pixels.
BNDBM_API ConvOptions conv_options_for(const Dataset& data, int64_t patch,
                                       const std::vector<int64_t>& filters = {});

/// By default 200, 200.
BNDBM_API SBNOptions sbn_options_for(const Examples& data, const std::vector<int64_t>& hidden = {});

/// By default 8.
BNDBM_API GaussianOptions gaussian_options_for(const Examples& data,
                                               const std::vector<int64_t>& hidden = {});

}  // namespace bndbm
