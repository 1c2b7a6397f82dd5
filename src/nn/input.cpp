#include "src/nn/input.h"

#include <fmt/format.h>

#include "src/engine/gaps.h"
#include "src/nn/layout.h"
#include "torch_ops/learning.h"
#include "torch_ops/transfer.h"

namespace bndbm {
namespace {

constexpr int64_t kRowsInASlice = 800;

void check_groups(const at::Tensor& rows, const std::vector<int64_t>& groups,
                  int64_t first_row = 0) {
  if (groups.empty() || rows.numel() == 0 || rows.is_meta()) {
    return;
  }
  const at::Tensor note = at::full({}, rows.numel(), rows.options().dtype(at::kLong));
  ops::note_strays_(note, rows, groups, -INFINITY, INFINITY, /*gaps=*/true, /*first_row=*/0);
  const auto cell = note.item<int64_t>();
  int64_t group = 0;
  for (int64_t column = cell % rows.size(1); column >= 0;) {
    column -= groups[group++];
  }
  TORCH_CHECK(cell == rows.numel(), "row ", first_row + cell / rows.size(1) + 1, ", group ", group,
              " does not add up to 1; set one of its units, or all to NaN");
}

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

bool check_values(const at::Tensor& rows, ValueRange range, int64_t first_row, double scale,
                  const std::vector<std::string>& columns) {
  if (rows.numel() == 0 || rows.is_meta()) {
    return false;
  }
  const double least = range.least - kRoundingOfAValue;
  const double most = range.most + kRoundingOfAValue;
  const auto fits = [&](const at::Tensor& values) {
    const auto [lowest, highest] = values.aminmax();
    return lowest.item<double>() >= least && highest.item<double>() <= most;
  };
  // Masking costs several times as much as this, and one NaN makes both extremes NaN.
  if (fits(rows)) {
    return false;
  }
  const at::Tensor values = range.gaps ? rows.masked_fill(rows.isnan(), range.most) : rows;
  if (fits(values)) {
    return true;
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
  check_rows(rows, model.sizes().front(), visible_range(model));
  TORCH_CHECK(rows.groups().empty() || rows.groups() == model.groups(),
              "the rows have other typed columns than the model; read them with its schema");
  if (rows.groups() != model.groups()) {
    for_each_slice(rows, kRowsInASlice, [&](const at::Tensor& some, int64_t first) {
      check_groups(some, model.groups(), first);
    });
  }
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
  at::Tensor rows = checked_rows(data, model.sizes().front(), visible_range(model));
  check_groups(rows, model.groups());
  return rows;
}

at::Tensor inference_input(const at::Tensor& rows, const at::Tensor& like, Binarize binarize) {
  at::Tensor input = sent_to(rows, like.device()).to(like.scalar_type());
  if (binarize != Binarize::Threshold) {
    return input;
  }
  // Halves round to the even 0, and NaN stays. Adding 0 turns -0 into 0.
  return input.round().add_(0);
}

at::Tensor inference_input(const DBMImpl& model, const at::Tensor& rows) {
  const LayerImpl& visible = *model.layers.front();
  const at::Tensor input = inference_input(rows, visible.bias, model.options.binarize());
  return visible.standard ? visible.standard->forward(input) : input;
}

at::Tensor values_of(const DBMImpl& model, const at::Tensor& states) {
  const Standardization& standard = model.layers.front()->standard;
  return standard ? standard->values_of(states).detach() : states;
}

at::Tensor in_data_units(const DBMImpl& model, const at::Tensor& logs, const at::Tensor& input) {
  const Standardization& standard = model.layers.front()->standard;
  return standard ? logs + standard->log_scale(input) : logs;
}

at::Tensor independent_control(const DBMImpl& model, const at::Tensor& means,
                               const at::Tensor& input) {
  const LayerImpl& visible = *model.layers.front();
  return visible.standard ? visible.standard->independent_log_density(input)
                          : engine::independent_log_probability(*units_of(visible), means, input);
}

at::Tensor visible_variances(const DBMImpl& model) {
  const LayerImpl& visible = *model.layers.front();
  const ValueRange range = units_of(visible)->range();
  return visible.standard ? (visible.standard->spread / visible.standard->noise()).square()
                          : (visible.mean - range.least) * (range.most - visible.mean);
}

at::Tensor drawn_input(const DBMOptions& model, const at::Tensor& rows, RandomKey key) {
  if (has_gaussian_units(model)) {
    return rows;
  }
  const at::Tensor drawn = visible_units(model)->draw_at(rows, key);
  return takes_gaps(model) ? at::where(rows.isnan(), rows, drawn) : drawn;
}

at::Tensor training_input(const DBMImpl& model, const at::Tensor& rows, RandomKey key) {
  const at::Tensor input = inference_input(model, rows);
  return model.options.binarize() == Binarize::Sample ? drawn_input(model.options, input, key)
                                                      : input;
}

at::Tensor with_means(const DBMImpl& model, const at::Tensor& input) {
  return takes_gaps(model.options) ? at::where(input.isnan(), model.layers[0]->mean, input) : input;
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

}  // namespace bndbm
