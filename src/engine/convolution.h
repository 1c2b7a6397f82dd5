// A connection whose weight is shared by all places of a map.
#pragma once

#include "src/engine/connection.h"
#include "torch_ops/filters.h"

namespace bndbm::engine {

/// The linear map from a layer's states, [rows, height * width * channels], to what the filters
/// above see at each of their places. By default that is the one place below.
struct Window {
  /// In this order: the maps are pooled, their channels mixed, and patches of a `side` whitened.
  struct Reduction {
    ops::Pooling pooling;
    at::Tensor mixing;
    int64_t side;
    at::Tensor whitening;
  };

  /// The height and width of the maps above.
  [[nodiscard]] std::array<int64_t, 2> places() const;

  /// To [rows * places, inputs], and the transpose of that map.
  [[nodiscard]] at::Tensor gather(const at::Tensor& states) const;
  [[nodiscard]] at::Tensor scatter(const at::Tensor& inputs) const;

  int64_t height;
  int64_t width;
  std::optional<Reduction> reduction = {};
};

/// Applies the connection `filters` at each place of the window. The offsets of its `moments`, and
/// the sums that they return, are for each channel.
ConnectionPointer convolution(ConnectionPointer filters, Window window);

}  // namespace bndbm::engine
