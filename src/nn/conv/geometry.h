// The sizes in a convolutional model, and the matrices that pool and resize its maps. Saved models
// depend on each constant here, and io/script_conv.cpp repeats the formulas.
#pragma once

#include <bndbm/nn/conv.h>

#include "torch_ops/filters.h"

namespace bndbm::conv {

/// Added to a patch's variance, so that the noise of a flat one is not blown up.
constexpr double kContrastFloor = 100.0 / (255 * 255);
/// Added to a pooled activity under its root, which keeps the slope finite.
constexpr double kLeastActivity = 1e-10;
/// The second layer sees patches of `kUpperPatch` cells, each of about `kCell` places, each way.
constexpr int64_t kCell = 3;
constexpr int64_t kUpperPatch = 2;
/// An image whose pixels are within this share of the model's keeps its size.
constexpr double kPixelsLeeway = 0.1;
/// The shares of red, green and blue in grey.
inline constexpr std::array kLuminance{0.299, 0.587, 0.114};

void check_options(const ConvOptions& options);

/// The values of a first-layer patch, the channels that the second layer's maps are mixed into, the
/// directions that it keeps of their patches, and the features of all layers.
int64_t patch_values(const ConvOptions& options);
int64_t mixed_channels(const ConvOptions& options);
int64_t kept_directions(const ConvOptions& options);
int64_t count_features(const ConvOptions& options);

/// That which training wants of a `layer`, 0 or 1. The second has few places to be on at, so its
/// odds are higher.
double activity_of(const ConvOptions& options, size_t layer);

using Shape = std::array<int64_t, 2>;

/// The height and width at which the model looks at an image.
Shape fitted_shape(const ConvOptions& options, Shape shape);

/// Means with tent-shaped weights that reach to the next cell's middle. As a way to resize, that is
/// bilinear with antialiasing. The matrices have the dtype and device of `like`.
ops::Pooling soft_pooling(Shape from, Shape to, const at::Tensor& like);

/// Plain means over the cells that the second layer sees.
ops::Pooling cell_pooling(Shape from, const at::Tensor& like);

}  // namespace bndbm::conv
