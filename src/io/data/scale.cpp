#include "src/io/data/scale.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

namespace bndbm {
namespace {

constexpr double kPixelScale = 255;
// Counts, codes and percentages lie below this, and nearly any set of pictures reaches it.
constexpr int kLeastBrightest = 128;
constexpr int64_t kRowsLookedAt = 1000;

bool has_fractions(const at::Tensor& values) {
  return values.frac().abs().gt(0).any().item<bool>();
}

// Both of these stop at the first rows that settle the matter.
int brightest_of(const Rows& bytes) {
  int brightest = 0;
  for (int64_t first = 0; first < bytes.size() && brightest < kLeastBrightest;
       first += kRowsLookedAt) {
    const at::Tensor some = bytes.stored().slice(0, first, first + kRowsLookedAt);
    brightest = std::max(brightest, some.amax().item<int>());
  }
  return brightest;
}

void doubt_scaled_already(Dataset& data, double scale) {
  bool is_grey = false;
  for (int64_t first = 0; first < data.rows.size(); first += kRowsLookedAt) {
    const at::Tensor some = data.rows.slice(first, first + kRowsLookedAt);
    if (some.gt(1).any().item<bool>()) {
      return;
    }
    is_grey = is_grey || has_fractions(some);
  }
  const std::string doubt = fmt::format(
      "the model divides its data by {0}, but no value here passes 1; pass --scale 1 if they are "
      "scaled already, or else --scale {0}",
      scale);
  TORCH_CHECK(!is_grey, doubt);
  data.report.warnings.push_back(doubt);
}

double remembered_scale(Dataset& data, bool is_bytes, bool is_bounded, const Schema& schema) {
  const double scale = is_bytes ? schema.byte_scale.value_or(*schema.scale) : *schema.scale;
  if (is_bytes && scale != *schema.scale) {
    if (const int brightest = brightest_of(data.rows); brightest < kLeastBrightest) {
      data.report.warnings.push_back(fmt::format(
          "the model divides bytes by {}, but none here passes {}; unless they are dark pixels, "
          "pass --scale with their largest possible value",
          scale, brightest));
    }
  } else if (scale > 1 && is_bounded) {
    doubt_scaled_already(data, scale);
  }
  return scale;
}

// For a model that does not know how its data was read.
double scale_by_content(Dataset& data, bool is_bounded) {
  const int brightest = brightest_of(data.rows);
  const double scale = brightest > 1 ? kPixelScale : 1;
  if (brightest < kLeastBrightest || !is_bounded) {
    data.report.warnings.push_back(fmt::format(
        "the model does not record a scale, and these bytes are divided by {} because {}; pass "
        "--scale to settle it",
        scale, brightest > 1 ? "some pass 1" : "none passes 1"));
  }
  return scale;
}

double first_byte_scale(Dataset& data) {
  const int brightest = brightest_of(data.rows);
  TORCH_CHECK(brightest <= 1 || brightest >= kLeastBrightest, "its bytes reach only ", brightest,
              ", so they do not look like pixels; pass --scale ", brightest,
              " if that is their largest possible value, or --scale 255 for dark pictures");
  return brightest > 1 ? kPixelScale : 1;
}

}  // namespace

void apply_scale(Dataset& data, bool is_array, const ReadOptions& options) {
  const bool is_bytes = is_array && data.rows.stored().scalar_type() == at::kByte;
  const bool is_bounded = options.range().value_or(ValueRange()).most < ValueRange::finite().most;
  const auto& known = options.schema();
  data.schema.scale = data.schema.byte_scale = data.scale = options.scale().value_or(1);
  if (known && !options.scale()) {
    data.scale = known->scale ? remembered_scale(data, is_bytes, is_bounded, *known)
                 : is_bytes   ? scale_by_content(data, is_bounded)
                              : 1;
    data.schema.scale = known->scale;
    data.schema.byte_scale = known->byte_scale;
  } else if (!options.scale() && is_bounded && is_bytes) {
    data.schema.byte_scale = data.scale = first_byte_scale(data);
  } else if (!options.scale() && is_bounded) {
    // Bytes that later stand in for grey values are pixels, and those for 0 and 1 are not.
    const int64_t step = std::max<int64_t>(data.rows.size() / kRowsLookedAt, 1);
    const bool is_grey = has_fractions(data.rows.slice(0, data.rows.size(), step));
    data.schema.byte_scale = is_grey ? kPixelScale : 1;
  }
  data.rows = Rows(data.rows.stored(), data.scale);
}

}  // namespace bndbm
