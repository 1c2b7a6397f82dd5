// One picture in a file, as a viewer shows it: turned as its EXIF says, and over white.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <filesystem>

namespace bndbm {

constexpr int64_t kMostPixelsOfAFile = 120'000'000;

/// Whether a file starts as a PNG or a JPEG does, whatever its name.
bool is_image_file(const std::filesystem::path& path);

/// The channels, height and width, from the header alone. Throws for too many pixels.
std::array<int64_t, 3> image_shape(const std::filesystem::path& path);

/// As an `Images::Reader`. Both name the file in their errors.
at::Tensor read_image(const std::filesystem::path& path, int64_t pixels);

}  // namespace bndbm
