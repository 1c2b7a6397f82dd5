// The gradient of a weight in float32. Data rows count positive and chain rows negative, so one sum
// of two products gives both expectations.
#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/contrast.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/dense-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kMostRowsOfPairs = 256;

// Rows [begin, end) of one panel of the pairs.
void contrast_panel(const ContrastCall& call, int64_t begin, int64_t end, int64_t left,
                    int64_t width) {
  const int64_t available = call.pairs.columns - left;
  Workspace workspace;
  HWY_ALIGN float sums[kTileWidth] = {};
  Term terms[2];
  for (const int side : {0, 1}) {
    const auto [below, above, share] = call.sides[side];
    auto* panel = workspace.take<float>(above.rows * width);
    for (int64_t offset = 0; offset < width; offset += kLanes) {
      const Floats centre = load(call.above_offset + left + offset, available - offset);
      Floats total = all(0);
      for (int64_t row = 0; row < above.rows; ++row) {
        const Floats value = load(above, above.row(row) + left + offset, available - offset);
        const Floats weighed = hn::Mul(hn::Sub(value, centre), all(share));
        hn::Store(weighed, kFloats, panel + row * width + offset);
        total = hn::Add(total, weighed);
      }
      add_to(sums + offset, total);
    }
    terms[side] = {below.data, 1, below.columns, panel, width, above.rows};
  }
  if (begin == 0) {
    std::copy_n(sums, std::min(width, available), call.above_sums + left);
  }
  // The offsets below are a rank-one correction.
  multiply(terms, begin, end, width,
           [=, &sums, pairs = call.pairs, offsets = call.below_offset](int64_t row, int64_t offset,
                                                                       Floats value) HWY_ATTR {
             store(hn::NegMulAdd(all(offsets[row]), hn::Load(kFloats, sums + offset), value),
                   pairs.row(row) + left + offset, available - offset);
           });
}

void contrast(const ContrastCall& call) {
  std::vector<std::pair<int64_t, int64_t>> panels;
  for_each_panel(call.pairs.columns,
                 [&](int64_t left, int64_t width) { panels.emplace_back(left, width); });
  const int64_t height = divide_up(call.pairs.rows, divide_up(call.pairs.rows, kMostRowsOfPairs));
  const int64_t count = divide_up(call.pairs.rows, height) * std::ssize(panels);
  parallel(count, height * call.sides[0].below.rows, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t top = index / std::ssize(panels) * height;
      const auto [left, width] = panels[index % panels.size()];
      contrast_panel(call, top, std::min(top + height, call.pairs.rows), left, width);
    }
  });
  if (call.below_sums != nullptr) {
    std::fill_n(call.below_sums, call.pairs.rows, 0.0F);
    for (const auto& [below, above, share] : call.sides) {
      const std::vector<float> shares(below.rows, share);
      run_margins({below, shares.data(), nullptr, nullptr, call.below_sums});
    }
  }
}

}  // namespace
}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bndbm::ops::cpu {

HWY_EXPORT(contrast);

void run_contrast(const ContrastCall& call) { HWY_DYNAMIC_DISPATCH(contrast)(call); }

}  // namespace bndbm::ops::cpu
#endif
