#include <ATen/ATen.h>
#include <png.h>

#include "src/io/images/formats.h"

namespace bndbm {
namespace {

class PngReader {
 public:
  explicit PngReader(std::string_view bytes) {
    image.version = PNG_IMAGE_VERSION;
    TORCH_CHECK(png_image_begin_read_from_memory(&image, bytes.data(), bytes.size()), kDamagedImage,
                image.message);
  }
  ~PngReader() { png_image_free(&image); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  png_image image{};
};

// libpng's simple reader does not hand on other chunks.
std::string_view png_chunk(std::string_view bytes, std::string_view name) {
  constexpr size_t kFrame = 12;
  for (size_t at = 8; at + kFrame <= bytes.size();) {
    const size_t length = png_get_uint_32(reinterpret_cast<png_const_bytep>(&bytes[at]));
    if (bytes.substr(at + 4, 4) == name) {
      return bytes.substr(at + 8, length);
    }
    at += length + kFrame;
  }
  return {};
}

}  // namespace

ImageHeader png_header(std::string_view bytes) {
  const PngReader reader(bytes);
  return {(reader.image.format & PNG_FORMAT_FLAG_COLOR) != 0 ? 3 : 1, reader.image.height,
          reader.image.width, std::string(png_chunk(bytes, "eXIf"))};
}

at::Tensor png_pixels(std::string_view bytes) {
  PngReader reader(bytes);
  png_image& image = reader.image;
  image.format &= PNG_FORMAT_FLAG_COLOR | PNG_FORMAT_FLAG_ALPHA;
  // Or 16 bits would count as linear light, and come out brighter than the same picture in 8.
  image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  at::Tensor pixels =
      at::empty({image.height, image.width, PNG_IMAGE_SAMPLE_CHANNELS(image.format)}, at::kByte);
  TORCH_CHECK(png_image_finish_read(&image, nullptr, pixels.data_ptr(), 0, nullptr), kDamagedImage,
              image.message);
  return pixels;
}

std::string encode_png(const at::Tensor& pixels) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.height = pixels.size(0);
  image.width = pixels.size(1);
  image.format = pixels.size(2) == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  TORCH_CHECK(png_image_write_to_memory(&image, bytes.data(), &size, 0,
                                        pixels.contiguous().const_data_ptr(), 0, nullptr),
              "cannot encode the picture: ", image.message);
  bytes.resize(size);
  return bytes;
}

}  // namespace bndbm
