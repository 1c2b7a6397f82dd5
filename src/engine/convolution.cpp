#include "src/engine/convolution.h"

#include <ATen/ATen.h>

namespace bndbm::engine {
namespace {

class Convolution final : public Connection {
 public:
  Convolution(ConnectionPointer filters, Window window)
      : Connection(filters->weight), filters_(std::move(filters)), window_(std::move(window)) {}

  at::Tensor up(const at::Tensor& below, const at::Tensor& bias) const override {
    const at::Tensor sent = filters_->up(window_.gather(below), weight.new_zeros({weight.size(1)}));
    return sent.view({below.size(0), -1}) + bias;
  }

  at::Tensor down(const at::Tensor& above, const at::Tensor& bias) const override {
    const at::Tensor sent =
        filters_->down(above.reshape({-1, weight.size(1)}), weight.new_zeros({weight.size(0)}));
    return window_.scatter(sent) + bias;
  }

  std::tuple<at::Tensor, at::Tensor> moments(const at::Tensor& below, const at::Tensor& above,
                                             const at::Tensor& row_weights,
                                             const at::Tensor& below_offset,
                                             const at::Tensor& above_offset) const override {
    const auto [down, across] = window_.places();
    const at::Tensor offsets = below_offset.repeat({1, window_.height * window_.width});
    return filters_->moments(window_.gather(below), above.reshape({-1, weight.size(1)}),
                             row_weights.unsqueeze(1).expand({-1, down * across}).flatten(),
                             window_.gather(offsets)[0], above_offset);
  }

  ConnectionPointer with(const at::Tensor& other) const override {
    Window same = window_;
    if (auto& parts = same.reduction) {
      for (at::Tensor* part :
           {&parts->pooling.down, &parts->pooling.across, &parts->mixing, &parts->whitening}) {
        *part = part->to(other);
      }
    }
    return convolution(filters_->with(other), same);
  }

  Script script() const override {
    TORCH_CHECK(false, "a convolution's script depends on the size of each image");
  }

 private:
  ConnectionPointer filters_;
  Window window_;
};

}  // namespace

std::array<int64_t, 2> Window::places() const {
  if (!reduction) {
    return {height, width};
  }
  const auto& [down, across] = reduction->pooling;
  return {down.size(0) - reduction->side + 1, across.size(0) - reduction->side + 1};
}

at::Tensor Window::gather(const at::Tensor& states) const {
  const at::Tensor maps = states.reshape({states.size(0), height, width, -1});
  if (!reduction) {
    return maps.flatten(0, 2);
  }
  const auto& [pooling, mixing, side, whitening] = *reduction;
  return ops::patches(pooling(maps).matmul(mixing), side).flatten(0, 2).mm(whitening);
}

at::Tensor Window::scatter(const at::Tensor& inputs) const {
  const auto [down, across] = places();
  const int64_t rows = inputs.size(0) / (down * across);
  if (!reduction) {
    return inputs.reshape({rows, -1});
  }
  const auto& [pooling, mixing, side, whitening] = *reduction;
  const at::Tensor cut = inputs.mm(whitening.t()).view({rows, down, across, side * side, -1});
  at::Tensor maps = inputs.new_zeros({});
  for (int64_t place = 0; place < side * side; ++place) {
    const int64_t top = place / side;
    const int64_t left = place % side;
    maps = maps + at::constant_pad_nd(cut.select(3, place),
                                      {0, 0, left, side - 1 - left, top, side - 1 - top});
  }
  return pooling.transposed()(maps.matmul(mixing.t())).flatten(1);
}

ConnectionPointer convolution(ConnectionPointer filters, Window window) {
  return std::make_shared<Convolution>(std::move(filters), std::move(window));
}

}  // namespace bndbm::engine
