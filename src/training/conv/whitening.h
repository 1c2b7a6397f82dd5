// What a convolutional model takes from the data before a layer learns. Call these without grad
// mode.
#pragma once

#include "src/training/conv/crops.h"

namespace bndbm::conv {

/// The places each way of the squares that the second layer learns from.
constexpr int64_t kUpperPlaces = kCell * (kUpperPatch + 1);

/// The rows that a `layer`, 0 or 1, sees in some maps.
at::Tensor inputs_of(const ConvDBMImpl& model, size_t layer, const at::Tensor& maps);

/// Makes those rows white.
void whiten(ConvDBMImpl& model, size_t layer, const Crops& crops, RandomKey key);

/// Gives each unit the bias at which it has the model's activity.
void meet_activity(ConvDBMImpl& model, size_t layer, const Crops& crops, RandomKey key);

/// Gives the second layer's normalization the statistics of its signal, and the scale and shift
/// with which the model stays the same.
void start_normalization(ConvDBMImpl& model, const Crops& crops, RandomKey key);

}  // namespace bndbm::conv
