#include "src/io/images/decode.h"

#include <ATen/ATen.h>

#include <fstream>

#include "src/io/images/formats.h"
#include "src/storage/file.h"

namespace bndbm {
namespace {

// A large picture is first shrunk cheaply, but no further than to so many times the wanted sides.
constexpr double kSpareSides = 8;

bool is_png(std::string_view bytes) { return bytes.starts_with("\x89PNG\r\n\x1A\n"); }
bool is_jpeg(std::string_view bytes) { return bytes.starts_with("\xFF\xD8\xFF"); }

// From 1 to 8. It is 1, upright, where the data does not say.
int64_t orientation_of(std::string_view exif) {
  constexpr int64_t kOrientationTag = 0x112;
  constexpr int64_t kEntry = 12;
  const auto number = [&](int64_t at, int64_t size) {
    int64_t value = 0;
    for (int64_t byte = 0; byte < size && at + size <= std::ssize(exif); ++byte) {
      value = value << 8 |
              static_cast<uint8_t>(exif[exif[0] == 'M' ? at + byte : at + size - 1 - byte]);
    }
    return value;
  };
  const int64_t directory = number(4, 4);
  for (int64_t entry = 0; entry < number(directory, 2); ++entry) {
    const int64_t at = directory + 2 + entry * kEntry;
    if (const int64_t value = number(at + 8, 2);
        number(at, 2) == kOrientationTag && value >= 1 && value <= 8) {
      return value;
    }
  }
  return 1;
}

at::Tensor upright(const at::Tensor& stored, int64_t orientation) {
  static const std::array<std::vector<int64_t>, 4> kFlips{{{}, {2}, {1, 2}, {1}}};
  const at::Tensor image = orientation > 4 ? stored.transpose(1, 2) : stored;
  const std::vector<int64_t>& flips = kFlips.at((orientation - 1) % 4);
  return flips.empty() ? image : image.flip(flips);
}

// In place, since floats of a large picture would take much memory.
at::Tensor over_white(const at::Tensor& pixels) {
  const int64_t colours = pixels.size(2) - 1;
  auto* end = pixels.data_ptr<uint8_t>() + pixels.numel();
  for (auto* pixel = pixels.data_ptr<uint8_t>(); pixel < end; pixel += colours + 1) {
    for (int64_t colour = 0; colour < colours; ++colour) {
      pixel[colour] = 255 - ((255 - pixel[colour]) * pixel[colours] + 127) / 255;
    }
  }
  return pixels.slice(2, 0, colours);
}

ImageHeader checked_header(std::string_view bytes) {
  TORCH_CHECK(is_png(bytes) || is_jpeg(bytes),
              "its content is neither PNG nor JPEG; convert it, or remove it");
  ImageHeader header = is_png(bytes) ? png_header(bytes) : jpeg_header(bytes);
  TORCH_CHECK(header.height * header.width <= kMostPixelsOfAFile, "its ", header.width, " x ",
              header.height, " pixels pass the limit of ", kMostPixelsOfAFile / 1'000'000,
              " million; shrink it, or remove it");
  return header;
}

double spare_sides(int64_t height, int64_t width, int64_t pixels) {
  return std::sqrt(static_cast<double>(height * width) / static_cast<double>(pixels)) / kSpareSides;
}

}  // namespace

bool is_image_file(const std::filesystem::path& path) {
  std::string start(8, '\0');
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  }
  return is_png(start) || is_jpeg(start);
}

std::array<int64_t, 3> image_shape(const std::filesystem::path& path) {
  const ImageHeader header = about_file(path, [&] { return checked_header(read_file(path).view); });
  return orientation_of(header.exif) > 4 ? std::array{header.channels, header.width, header.height}
                                         : std::array{header.channels, header.height, header.width};
}

at::Tensor read_image(const std::filesystem::path& path, int64_t pixels) {
  return about_file(path, [&] {
    const Bytes file = read_file(path);
    const ImageHeader header = checked_header(file.view);
    const double spare = std::clamp(spare_sides(header.height, header.width, pixels), 1.0, 8.0);
    at::Tensor image =
        is_png(file.view)
            ? png_pixels(file.view)
            : jpeg_pixels(file.view,
                          static_cast<int>(std::bit_floor(static_cast<unsigned>(spare))));
    image = (image.size(2) > header.channels ? over_white(image) : image).permute({2, 0, 1});
    if (const double left = spare_sides(image.size(1), image.size(2), pixels); left >= 2) {
      const auto side = [&](int64_t dim) {
        return std::max<int64_t>(std::llround(static_cast<double>(image.size(dim)) / left), 1);
      };
      image = at::_upsample_bilinear2d_aa(image.unsqueeze(0), {side(1), side(2)}, false)[0];
    }
    return upright(image, orientation_of(header.exif));
  });
}

}  // namespace bndbm
