// From users' images to the maps that a convolutional model looks at: [images, height, width,
// channels] in [0, 1], with the model's channels and at its size.
#pragma once

#include "src/nn/conv/geometry.h"

namespace bndbm::conv {

/// Throws unless images of so many channels can be converted for the model.
void check_channels(const ConvOptions& options, int64_t channels);

/// [N, C, H, W], bytes or floats, as maps with so many channels and that shape. They stay on their
/// device, and autograd sees through.
at::Tensor as_maps(const at::Tensor& images, int64_t channels, Shape shape, at::ScalarType dtype);
at::Tensor as_maps(const ConvOptions& options, const at::Tensor& images, at::ScalarType dtype);

/// The maps of the images with these `numbers`, one each.
Tensors read_maps(const ConvOptions& options, const Images& images, const at::Tensor& numbers,
                  at::ScalarType dtype);

/// Calls `work` on batches of such `maps` that have one shape, and returns its rows in their order.
Tensors by_shapes(const Tensors& maps, const std::function<Tensors(const at::Tensor&)>& work);

/// Calls `visit(numbers, the first one's place)` on a few of all `numbers` at a time.
void for_each_few(const at::Tensor& numbers,
                  const std::function<void(const at::Tensor&, int64_t)>& visit);

/// Joins the rows of `work` on such calls, with no second copy of the whole.
at::Tensor join_few(const at::Tensor& numbers,
                    const std::function<at::Tensor(const at::Tensor&)>& work);

/// The images as bytes at the model's size, in a temporary file, so that each is decoded only once.
struct Spool {
  Spool(const ConvOptions& options, const Images& given);

  Images images;
  at::Tensor checksums;  ///< One row for each.
};

}  // namespace bndbm::conv
