#include "src/nn/input.h"

#include <fmt/format.h>

#include "src/nn/layout.h"

namespace bndbm {
namespace {

constexpr int64_t kRowsInASlice = 800;

}  // namespace

void check_width(int64_t found, int64_t width) {
  TORCH_CHECK(found == width, "the model takes ", width, " columns, but the data has ", found,
              "; use data like that which it was trained on");
}

at::Tensor as_rows(const at::Tensor& data, int64_t width) {
  TORCH_CHECK(data.dim() >= 2, "expected data of shape [rows, ", width, "], got ", data.sizes(),
              "; pass a single row as [1, ", width, "]");
  at::Tensor rows = data.flatten(1);
  check_width(rows.size(1), width);
  return rows;
}

void check_values(const at::Tensor& rows, ValueRange range, int64_t first_row, double scale,
                  const std::vector<std::string>& columns) {
  if (rows.numel() == 0 || rows.is_meta()) {
    return;
  }
  const double least = range.least - kRoundingOfAValue;
  const double most = range.most + kRoundingOfAValue;
  const at::Tensor values = range.gaps ? rows.masked_fill(rows.isnan(), range.most) : rows;
  const auto [lowest, highest] = values.aminmax();
  if (lowest.item<double>() >= least && highest.item<double>() <= most) {
    return;
  }
  const auto first = ((values >= least) & (values <= most)).to(at::kByte).argmin().item<int64_t>();
  const int64_t row = first / rows.size(1);
  const int64_t column = first % rows.size(1);
  const auto value = rows[row][column].item<double>();
  const std::string place =
      c10::str("row ", first_row + row + 1, ", column ", column + 1,
               column < std::ssize(columns) ? " ('" + columns[column] + "')" : "");
  TORCH_CHECK(!std::isnan(value), place, " is missing or NaN; fill it in or drop the row");
  TORCH_CHECK(range.most != ValueRange::finite().most, place,
              " is infinite or too large; correct it or drop the row");
  TORCH_CHECK(false, place, fmt::format(" is {}", static_cast<float>(value * scale)),
              scale == 1 ? "" : fmt::format(", which is divided by {}", scale),
              ", but values must lie in [", range.least, ", ", range.most, "]; ",
              value > 1 && std::isfinite(value)
                  ? "divide the data by its largest possible value (for pixels: --scale 255)"
                  : "map the data into that range");
}

void check_rows(const Rows& rows, int64_t width, ValueRange range) {
  check_width(rows.width(), width);
  (void)rows.checked(range);
}

void check_rows(const DBMOptions& model, const Rows& rows) {
  check_rows(rows, model.sizes().front(), visible_units(model).range());
}

void check_pairs(int64_t inputs, int64_t outputs) {
  TORCH_CHECK(inputs == outputs, "there are ", inputs, " rows of inputs and ", outputs,
              " of targets; give one of each for each example");
}

at::Tensor checked_rows(const at::Tensor& data, int64_t width, ValueRange range) {
  at::Tensor rows = as_rows(data.detach(), width);
  check_values(rows, range);
  return rows;
}

at::Tensor checked_rows(const DBMOptions& model, const at::Tensor& data) {
  return checked_rows(data, model.sizes().front(), visible_units(model).range());
}

at::Tensor inference_input(const at::Tensor& rows, const at::Tensor& like, Binarize binarize) {
  at::Tensor input = rows.to(like.device(), like.scalar_type(), /*non_blocking=*/!like.is_cpu());
  if (binarize != Binarize::Threshold) {
    return input;
  }
  at::Tensor cut = at::empty_like(input);
  return at::gt_out(cut, input, 0.5);
}

at::Tensor inference_input(const DBMImpl& model, const at::Tensor& rows) {
  return inference_input(rows, model.layers.front()->bias, model.options.binarize());
}

at::Tensor training_input(const DBMImpl& model, const at::Tensor& rows, RandomKey key) {
  const at::Tensor input = inference_input(model, rows);
  return model.options.binarize() == Binarize::Sample
             ? visible_units(model.options).draw_at(input, key)
             : input;
}

at::Tensor spread_rows(const Rows& rows, int64_t count) {
  return rows.slice(0, rows.size(), std::max<int64_t>(rows.size() / count, 1));
}

void for_each_slice(const Rows& rows, int64_t size,
                    const std::function<void(const at::Tensor&, int64_t)>& visit) {
  for (int64_t first = 0; first < rows.size(); first += size) {
    visit(rows.slice(first, first + size), first);
  }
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
        std::vector<int64_t> shape = parts[index].sizes().vec();
        shape.at(0) = rows.size(0);
        results.push_back(parts[index].new_empty(shape));
      }
      results[index].slice(0, first, first + size).copy_(parts[index]);
    }
  }
  return results;
}

void check_schema(const char* model, const Schema& schema, int64_t width) {
  TORCH_CHECK(schema.columns.empty() || std::ssize(schema.columns) == width, model, ": expected ",
              width, " column names, got ", schema.columns.size());
  const at::IntArrayRef shape = schema.image_shape;
  TORCH_CHECK(shape.empty() || (shape.size() == 2 && shape[0] > 0 && width % shape[0] == 0 &&
                                width / shape[0] == shape[1]),
              model, ": an image of shape ", shape, " does not have ", width, " pixels");
  for (const double scale : {schema.scale.value_or(1), schema.byte_scale.value_or(1)}) {
    TORCH_CHECK(scale >= 1e-30 && scale <= 1e30, model,
                ": expected a scale from 1e-30 to 1e30, got ", scale);
  }
  for (const auto& [column, words] : schema.spellings) {
    TORCH_CHECK(column >= 0 && column < width, model, ": there is no column ", column, " to spell");
  }
}

}  // namespace bndbm
