#include <ATen/ATen.h>
#include <bndbm/nn/images.h>

#include "src/nn/input.h"

namespace bndbm {

Images::Images(const at::Tensor& values, std::optional<double> scale) {
  TORCH_CHECK(values.dim() == 3 || values.dim() == 4,
              "expected images of shape [N, C, H, W] or [N, H, W], got ", values.sizes());
  const bool are_bytes = values.scalar_type() == at::kByte;
  const double divisor = scale.value_or(are_bytes ? 255 : 1);
  TORCH_CHECK(std::isfinite(divisor) && divisor > 0, "expected a scale above 0, got ", divisor);
  const at::Tensor all = values.dim() == 3 ? values.detach().unsqueeze(1) : values.detach();
  shapes_ = at::tensor(all.sizes().slice(1)).expand({all.size(0), 3});
  read_ = [=](int64_t number, int64_t /*pixels*/) {
    const at::Tensor image = all[number];
    return divisor == (are_bytes ? 255 : 1) && (are_bytes || image.is_floating_point())
               ? image
               : image.to(at::kFloat) / divisor;
  };
}

Images::Images(const at::Tensor& shapes, Reader read)
    : shapes_(shapes.cpu()), read_(std::move(read)), are_streamed_(true) {
  TORCH_CHECK(shapes.dim() == 2 && shapes.size(1) == 3 && shapes.scalar_type() == at::kLong &&
                  shapes.gt(0).all().item<bool>() && read_,
              "expected a reader, and shapes above 0 as int64 [N, 3], got ", shapes.dtype(), " ",
              shapes.sizes());
}

at::Tensor Images::read(int64_t number, std::optional<int64_t> pixels) const {
  TORCH_CHECK(number >= 0 && number < size(), "there is no image ", number, " among ", size());
  at::Tensor image = read_(number, pixels.value_or(std::numeric_limits<int32_t>::max()));
  TORCH_CHECK(image.dim() == 3 && image.numel() > 0, "expected image ", number + 1,
              " as [C, H, W], got ", image.sizes());
  if (image.scalar_type() != at::kByte) {
    const auto [least, most] = image.aminmax();
    TORCH_CHECK(
        least.item<double>() >= -kRoundingOfAValue && most.item<double>() <= 1 + kRoundingOfAValue,
        "expected bytes, or values in [0, 1], but those of image ", number + 1, " go from ",
        least.item<double>(), " to ", most.item<double>());
  }
  return image;
}

}  // namespace bndbm
