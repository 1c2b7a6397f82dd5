#include "src/io/images/pixels.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "src/nn/conv/intake.h"
#include "src/storage/scratch.h"
#include "src/storage/stored.h"

namespace bndbm {
namespace {

// The channels, height and width of all rows.
std::array<int64_t, 3> common_shape(Dataset& files, const ReadOptions& options) {
  const at::Tensor& shapes = files.images.shapes();
  const auto size_of = [&](int64_t number) {
    return fmt::format("'{}' has {} x {} pixels", files.row_names[number],
                       shapes[number][2].item<int64_t>(), shapes[number][1].item<int64_t>());
  };
  const at::Tensor others = shapes.ne(shapes[0]).slice(1, 1).any(1).nonzero();
  TORCH_CHECK(others.numel() == 0, size_of(0), " and ", size_of(others[0].item<int64_t>()),
              "; only a model that is trained with --patch, such as --patch 6, takes mixed sizes");
  const std::vector shape{shapes[0][1].item<int64_t>(), shapes[0][2].item<int64_t>()};
  const int64_t pixels = shape[0] * shape[1];
  const auto own = shapes.select(1, 0).max().item<int64_t>();
  const int64_t width = options.width().value_or(own * pixels);
  const std::vector known = options.schema().value_or(Schema()).image_shape;
  TORCH_CHECK((width == pixels || width == 3 * pixels) && (known.empty() || known == shape),
              size_of(0), ", but the model takes ",
              known.empty() ? c10::str(width, " values") : c10::str(known[1], " x ", known[0]),
              "; only a model that is trained with --patch takes any size");
  constexpr int64_t kMostValues = 1'000'000;
  TORCH_CHECK(width <= kMostValues, size_of(0),
              ", too many for one unit each; train with --patch, such as --patch 6");
  if (!options.width() && own > 1) {
    files.report.warnings.emplace_back(
        "each colour of each pixel is a unit of its own; --patch 6 learns far better features");
  }
  if (width < own * pixels) {
    files.report.warnings.emplace_back("its colour pictures are made grey, as the model's are");
  }
  return {width / pixels, shape[0], shape[1]};
}

// As [N, C, H, W].
at::Tensor planes_of(const at::Tensor& array, ReadReport& report) {
  constexpr int64_t kMostChannels = 16;
  if (array.dim() == 2) {
    const int64_t side = std::llround(std::sqrt(array.size(1)));
    TORCH_CHECK(side * side == array.size(1), "its rows of ", array.size(1),
                " values are not pictures of a known shape; save N x H x W x C as NPY");
    report.warnings.push_back(
        c10::str("its rows are taken as grey pictures of ", side, " x ", side));
    return array.reshape({-1, 1, side, side});
  }
  if (array.dim() == 3) {
    return array.unsqueeze(1);
  }
  TORCH_CHECK(array.dim() == 4 && std::min(array.size(1), array.size(3)) <= kMostChannels,
              "expected pictures as N x H x W, N x H x W x C or N x C x H x W with at most ",
              kMostChannels, " channels, but its shape is ", array.sizes());
  TORCH_CHECK(array.size(1) != array.size(3), "its shape ", array.sizes(),
              " does not show whether the channels come first or last; save the pictures as PNG");
  return array.size(1) < array.size(3) ? array : array.permute({0, 3, 1, 2});
}

}  // namespace

Dataset as_rows_of_pixels(Dataset files, const ReadOptions& options) {
  const auto [channels, height, width] =
      about_file(files.report.file, [&] { return common_shape(files, options); });
  const Images images = std::exchange(files.images, {});
  Scratch scratch;
  for (int64_t number = 0; number < images.size(); ++number) {
    const at::Tensor maps =
        conv::as_maps(images.read(number).unsqueeze(0), channels, {height, width}, at::kFloat);
    scratch.append(bytes_of(maps.mul(255).round_().to(at::kByte).contiguous()));
  }
  const Bytes bytes = scratch.bytes();
  const at::Tensor rows = at::from_blob(
      const_cast<char*>(bytes.view.data()), {images.size(), channels * height * width},
      [owner = bytes.owner](void*) {}, at::kByte);
  files.scale = 255;
  files.rows = Rows(rows, files.scale).checked({});
  if (channels == 1) {
    files.schema.image_shape = files.image_shape = {height, width};
  }
  return files;
}

Dataset as_pictures(Table table) {
  Dataset& data = table.data;
  const at::Tensor& rows = data.rows.stored();
  const at::Tensor array = table.array_shape.empty() ? rows : rows.reshape(table.array_shape);
  data.images = Images(about_file(data.report.file, [&] { return planes_of(array, data.report); }),
                       data.scale);
  data.rows = at::empty({data.images.size(), 0});
  data.schema = {.scale = data.schema.scale, .byte_scale = data.schema.byte_scale};
  return std::move(data);
}

}  // namespace bndbm
