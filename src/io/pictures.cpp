#include "src/io/pictures.h"

#include <ATen/CPUGeneratorImpl.h>
#include <bndbm/io/data.h>
#include <bndbm/measures/couplings.h>

#include "src/io/images/formats.h"
#include "src/nn/conv/inference.h"
#include "src/nn/input.h"
#include "src/storage/file.h"

namespace bndbm {

std::vector<int64_t> picture_shape(int64_t pixels, const std::vector<int64_t>& known) {
  const int64_t side = std::lround(std::sqrt(pixels));
  return known.empty() && side * side == pixels ? std::vector{side, side} : known;
}

std::string format_png_grid(const at::Tensor& rows, const std::vector<int64_t>& image_shape) {
  TORCH_CHECK(rows.dim() == 2 && rows.numel() > 0, "expected images as [rows, pixels], got ",
              rows.sizes());
  const std::vector<int64_t> shape = picture_shape(rows.size(1), image_shape);
  const int64_t channels = shape.size() == 3 && shape[2] == 3 ? 3 : 1;
  TORCH_CHECK(std::ssize(shape) == (channels == 3 ? 3 : 2) &&
                  shape[0] * shape[1] * channels == rows.size(1),
              "rows of ", rows.size(1),
              " values are not pictures of a known shape; write .npy or .csv instead");
  constexpr double kBorderGrey = 0.25;
  const int64_t count = rows.size(0);
  const auto across = static_cast<int64_t>(std::ceil(std::sqrt(count)));
  const int64_t down = (count - 1) / across + 1;
  const at::Tensor images =
      rows.detach().to(at::kCPU, at::kFloat).reshape({count, shape[0], shape[1], channels});
  const at::Tensor tiles =
      at::constant_pad_nd(images, {0, 0, 0, 1, 0, 1, 0, across * down - count}, kBorderGrey)
          .view({down, across, shape[0] + 1, shape[1] + 1, channels});
  const at::Tensor grid =
      at::constant_pad_nd(tiles.transpose(1, 2).reshape({down * (shape[0] + 1), -1, channels}),
                          {0, 0, 1, 0, 1, 0}, kBorderGrey);
  return encode_png(grid.clamp(0, 1).mul(255).round().to(at::kByte).contiguous());
}

void write_image_grid(const at::Tensor& rows, const std::filesystem::path& path,
                      const std::vector<int64_t>& image_shape) {
  write_file(path, format_png_grid(rows, image_shape));
}

at::Tensor as_shades(const DBMImpl& model, const at::Tensor& rows) {
  const Standardization& standard = model.layers[0]->standard;
  if (!standard) {
    return rows;
  }
  const at::Tensor black =
      standard->centre.min().minimum((standard->centre - standard->spread).median());
  const at::Tensor white = (standard->centre + 1.5 * standard->spread).max();
  return (rows.to(black) - black) / (white - black);
}

std::vector<Picture> model_pictures(const DBM& model, const at::Tensor& rows) {
  const std::vector<int64_t>& shape = model->options.image_shape();
  const at::Tensor samples =
      model->sample_probabilities(100, 2000, at::detail::createCPUGenerator(0));
  const at::Tensor weights = model->layers[1]->weight.detach().t().slice(0, 0, 100);
  const at::Tensor filters = 0.5 + weights / (2 * weights.abs().amax(1, true).clamp_min(1e-12));
  const at::Tensor inputs =
      values_of(*model, with_means(*model, inference_input(*model, rows.slice(0, 0, 50))));
  const at::Tensor pairs = at::stack({inputs, model->reconstruct(inputs)}, 1).flatten(0, 1);
  return {{"samples", "Visible probabilities after 2,000 Gibbs sweeps",
           format_png_grid(as_shades(*model, samples), shape)},
          {"filters", "First-layer weights, each unit on its own scale",
           format_png_grid(filters, shape)},
          {"reconstructions", "Training rows, each beside its reconstruction",
           format_png_grid(as_shades(*model, pairs), shape)}};
}

Picture filter_picture(const ConvDBMImpl& model) {
  constexpr int64_t kMostFilters = 400;
  const int64_t side = model.options.patch();
  const at::Tensor all = conv::patch_filters(model).weight.detach().t().slice(0, 0, kMostFilters);
  const bool is_colour = model.options.channels() == 3;
  const at::Tensor weights = is_colour ? all : all.unflatten(1, {side * side, -1}).mean(2);
  return {
      "filters", "First-layer filters with their whitening, each on its own scale",
      format_png_grid(0.5 + weights / (2 * weights.abs().amax(1, true).clamp_min(1e-12)),
                      is_colour ? std::vector<int64_t>{side, side, 3} : std::vector{side, side})};
}

Picture contact_map(const DBM& model) {
  const at::Tensor strengths = couplings(model, at::detail::createCPUGenerator(0));
  // About one pair for each place is black, since a few couplings are far stronger than the rest.
  const at::Tensor black =
      std::get<0>(strengths.flatten().topk(strengths.size(0)))[-1].clamp_min(1e-12);
  return {"contacts",
          "Contact map: the couplings of places, counted from the top left. Darker is stronger.",
          format_png_grid((1 - strengths / black).view({1, -1}), strengths.sizes().vec())};
}

}  // namespace bndbm
