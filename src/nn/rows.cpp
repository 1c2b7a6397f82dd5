#include "src/nn/rows.h"

namespace bndbm {
namespace {

constexpr int64_t kRowsInASlice = 800;

}  // namespace

at::Tensor as_rows(const at::Tensor& data, int64_t width) {
  TORCH_CHECK(data.dim() >= 2, "expected data of shape [rows, ", width, "], got ", data.sizes(),
              "; pass a single row as [1, ", width, "]");
  at::Tensor rows = data.detach().flatten(1);
  TORCH_CHECK(rows.size(1) == width, "the model takes ", width, " columns, but the data has ",
              rows.size(1), "; use data like that which it was trained on");
  return rows;
}

void check_values(const at::Tensor& rows) {
  if (rows.numel() == 0 || rows.is_meta()) {
    return;
  }
  const auto [lowest, highest] = rows.aminmax();
  if (lowest.item<double>() >= 0 && highest.item<double>() <= 1) {
    return;
  }
  const auto first = ((rows >= 0) & (rows <= 1)).to(at::kByte).argmin().item<int64_t>();
  const int64_t row = first / rows.size(1);
  const int64_t column = first % rows.size(1);
  const auto value = rows[row][column].item<double>();
  const std::string place = c10::str("row ", row + 1, ", column ", column + 1);
  TORCH_CHECK(!std::isnan(value), place, " is missing or NaN; fill it in or drop the row");
  TORCH_CHECK(false, place, " is ", value, ", but values must lie in [0, 1]; ",
              value > 1 && std::isfinite(value)
                  ? "divide the data by its largest possible value (for pixels: --scale 255)"
                  : "map the data into that range");
}

at::Tensor checked_rows(const DBMImpl& model, const at::Tensor& data) {
  at::Tensor rows = as_rows(data, model.options.sizes().front());
  check_values(rows);
  return rows;
}

at::Tensor inference_input(const DBMImpl& model, const at::Tensor& rows) {
  const at::Tensor& like = model.layers.front()->bias;
  at::Tensor input = rows.to(like.device(), like.scalar_type(), /*non_blocking=*/!like.is_cpu());
  if (model.options.binarize() != Binarize::Threshold) {
    return input;
  }
  at::Tensor cut = at::empty_like(input);
  return at::gt_out(cut, input, 0.5);
}

at::Tensor training_input(const DBMImpl& model, const at::Tensor& rows, RandomKey key) {
  const at::Tensor input = inference_input(model, rows);
  return model.options.binarize() == Binarize::Sample ? ops::draw(input, key) : input;
}

at::Tensor spread_rows(const at::Tensor& rows, int64_t count) {
  return rows.slice(0, 0, rows.size(0), std::max<int64_t>(rows.size(0) / count, 1));
}

Tensors map_rows(const at::Tensor& rows, const std::function<Tensors(const at::Tensor&)>& work) {
  // A GPU needs larger slices to be busy.
  const int64_t size = rows.is_cpu() ? kRowsInASlice : 32 * kRowsInASlice;
  if (rows.size(0) <= size) {
    return work(rows);
  }
  Tensors results;
  for (int64_t first = 0; first < rows.size(0); first += size) {
    const Tensors parts = work(rows.slice(0, first, first + size));
    for (size_t index = 0; index < parts.size(); ++index) {
      if (first == 0) {
        results.push_back(parts[index].new_empty({rows.size(0), parts[index].size(1)}));
      }
      results[index].slice(0, first, first + size).copy_(parts[index]);
    }
  }
  return results;
}

}  // namespace bndbm
