#include "src/training/conv/crops.h"

#include "src/training/loop.h"
#include "torch_ops/learning.h"
#include "torch_ops/transfer.h"

namespace bndbm::conv {
namespace {

// `image` is [channels, height, width] with its channels innermost. `shares` place the square.
uint8_t* copy_square(const at::Tensor& image, int64_t side, const float* shares, uint8_t* to) {
  const int64_t channels = image.size(0);
  const int64_t height = image.size(1);
  const int64_t width = image.size(2);
  const auto start = [&](int64_t extent, double share) {
    return static_cast<int64_t>(share *
                                static_cast<double>(std::max(extent - side, int64_t{0}) + 1));
  };
  const int64_t top = start(height, shares[0]);
  const int64_t left = start(width, shares[1]);
  for (int64_t row = top; row < top + side; ++row) {
    const uint8_t* from =
        image.const_data_ptr<uint8_t>() + std::min(row, height - 1) * width * channels;
    to = std::copy_n(from + left * channels, std::min(side, width) * channels, to);
    for (int64_t beyond = width; beyond < side; ++beyond) {
      to = std::copy_n(from + (width - 1) * channels, channels, to);
    }
  }
  return to;
}

}  // namespace

Crops::Crops(const ConvDBMImpl& model, const Images& images)
    : options_(model.options), like_(model.patch_centre.options()), spool_(options_, images) {}

at::Tensor Crops::take(const at::Tensor& numbers, int64_t places, RandomKey key,
                       int64_t copies) const {
  const int64_t side =
      std::min<int64_t>(options_.patch() + places - 1, std::llround(std::sqrt(options_.pixels())));
  const at::Tensor list = numbers.contiguous();
  const int64_t count = list.size(0) * copies;
  const at::Tensor shares = ops::uniform(at::empty({count, 2}, at::kFloat), key);
  const at::Tensor squares = at::empty({count, side, side, options_.channels()}, at::kByte);
  auto* to = squares.data_ptr<uint8_t>();
  const auto* share = shares.const_data_ptr<float>();
  for (const int64_t number : c10::ArrayRef(list.const_data_ptr<int64_t>(), list.numel())) {
    const at::Tensor image = spool_.images.read(number);
    for (int64_t copy = 0; copy < copies; ++copy, share += 2) {
      to = copy_square(image, side, share, to);
    }
  }
  return sent_to(squares, like_.device()).to(like_.dtype()).div_(255);
}

void Crops::survey(int64_t count, int64_t places, RandomKey key,
                   const std::function<void(const at::Tensor&)>& visit) const {
  for_each_few(
      at::randint(size(), {count}, generator_for(key), at::kLong),
      [&](const at::Tensor& some, int64_t first) { visit(take(some, places, key.fork(first))); });
}

}  // namespace bndbm::conv
