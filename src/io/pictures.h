#pragma once

#include <bndbm/nn/conv.h>
#include <bndbm/nn/dbm.h>

#include <string>

namespace bndbm {

/// `known` if it is given, else a square of `pixels`, else nothing.
std::vector<int64_t> picture_shape(int64_t pixels, const std::vector<int64_t>& known);

/// Rows in [0, 1] as the bytes of a PNG grid. A shape that ends in a third size of 3 is colour.
std::string format_png_grid(const at::Tensor& rows, const std::vector<int64_t>& image_shape);

/// A model's rows from black at 0 to white at 1. Real values span those that its data mostly had.
at::Tensor as_shades(const DBMImpl& model, const at::Tensor& rows);

struct Picture {
  std::string name;
  std::string caption;
  std::string png;
};

/// Samples, first-layer filters and reconstructions of some of `rows`.
std::vector<Picture> model_pictures(const DBM& model, const at::Tensor& rows);

/// The couplings of a model of an alignment.
Picture contact_map(const DBM& model);

Picture filter_picture(const ConvDBMImpl& model);

}  // namespace bndbm
