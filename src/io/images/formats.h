// PNG and JPEG, each as its library gives it: not yet turned, and with any alpha.
#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>

namespace bndbm {

struct ImageHeader {
  int64_t channels;  ///< Without alpha.
  int64_t height;
  int64_t width;
  std::string exif = {};  ///< From its TIFF header on.
};

constexpr const char* kDamagedImage = "the image is damaged or cut off, so replace or remove it: ";

ImageHeader png_header(std::string_view bytes);
ImageHeader jpeg_header(std::string_view bytes);

/// Bytes [height, width, channels]. A JPEG's sides are divided by a `divisor` of 1, 2, 4 or 8.
at::Tensor png_pixels(std::string_view bytes);
at::Tensor jpeg_pixels(std::string_view bytes, int divisor);

/// The file of such bytes, grey or colour.
std::string encode_png(const at::Tensor& pixels);

}  // namespace bndbm
