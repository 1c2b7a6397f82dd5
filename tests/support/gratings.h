// Pictures whose class shows in their texture and in no single pixel.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numbers>

#include "src/io/images/formats.h"
#include "src/storage/stored.h"
#include "tests/support/support.h"

namespace bndbm::testing {

/// Bytes [count, 3, height, width]. Picture i has noisy waves of any phase and colour, which run
/// down if i is even and else across.
inline Tensor gratings(int64_t count, int64_t height = 12, int64_t width = 12) {
  const Tensor across = torch::arange(count).remainder(2).view({-1, 1, 1, 1}) > 0;
  const Tensor along =
      torch::where(across, torch::arange(height).unsqueeze(1), torch::arange(width));
  const Tensor waves = (1.3 * along + 2 * std::numbers::pi * torch::rand({count, 1, 1, 1})).sin();
  const Tensor values = 128 + (30 + 40 * torch::rand({count, 3, 1, 1})) * waves +
                        10 * torch::randn({count, 3, height, width});
  return values.clamp(0, 255).to(torch::kByte);
}

inline std::vector<std::string> grating_labels(int64_t count) {
  std::vector<std::string> labels;
  while (std::ssize(labels) < count) {
    labels.emplace_back(labels.size() % 2 == 0 ? "down" : "across");
  }
  return labels;
}

/// Writes [C, H, W] bytes as a PNG, with any folders on its way.
inline void write_png(const Folder& folder, const std::string& name, const Tensor& image) {
  std::filesystem::create_directories(std::filesystem::path(folder.path(name)).parent_path());
  (void)folder.write(name, encode_png(image.permute({1, 2, 0})));
}

/// Writes bytes of any shape as NPY.
inline void write_npy(const Folder& folder, const std::string& name, const Tensor& bytes) {
  const std::string header =
      fmt::format("{{'descr': '|u1', 'fortran_order': False, 'shape': ({}), }}",
                  fmt::join(bytes.sizes(), ", "));
  (void)folder.write(name, fmt::format("\x93NUMPY\1{0}v{0}{1:<117}\n{2}", '\0', header,
                                       bytes_of(bytes.contiguous())));
}

}  // namespace bndbm::testing
