// States times weights. Binary states use subset-sum tables: the 16 sums of each 4 weight rows are
// added up once, and each row of states then costs one look-up where it would cost 4 products.
#include <atomic>

#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/product.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/bits-inl.h"
#include "torch_ops/cpu/dense-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

// The tables for one word of states and one panel of columns take 16 KiB, and stay in L1.
constexpr int64_t kPanel = 32;
constexpr int64_t kPanelVectors = kPanel / kLanes;
// Below this many rows the tables cost more than they save.
constexpr int64_t kFewestRowsForTables = 16;
constexpr int64_t kMostRowsInABlock = 1024;

HWY_INLINE void finish(const ProductCall& call, int64_t row, int64_t column, Floats value) {
  const int64_t available = call.result.columns - column;
  if (call.bias != nullptr) {
    const float scale = call.bias_scale == nullptr ? 1 : call.bias_scale[row];
    value = hn::MulAdd(all(scale), load(call.bias + column, available), value);
  }
  store(value, call.result.row(row) + column, available);
}

HWY_INLINE Floats load_weights(const ProductCall& call, int64_t row, int64_t column) {
  const int64_t available = call.weight.columns - column;
  const Floats weights = load(call.weight, call.weight.row(row) + column, available);
  return call.row_scales == nullptr
             ? weights
             : hn::Mul(hn::Sub(weights, load(call.column_offsets + column, available)),
                       all(call.row_scales[row]));
}

// Returns whether all the weights are finite.
bool build_tables(const ProductCall& call, int64_t first, int64_t left,
                  float* HWY_RESTRICT tables) {
  Floats zero_if_finite = all(0);
  for (int64_t group = 0; group < kGroups; ++group) {
    for (int64_t offset = 0; offset < kPanel; offset += kLanes) {
      Floats subsets[kSubsets];
      subsets[0] = all(0);
#pragma GCC unroll 4
      for (int64_t bit = 0; bit < kGroupBits; ++bit) {
        const int64_t row = first + group * kGroupBits + bit;
        const Floats weights = row < call.weight.rows && left + offset < call.weight.columns
                                   ? load_weights(call, row, left + offset)
                                   : all(0);
        const int64_t known = 1 << bit;
#pragma GCC unroll 8
        for (int64_t subset = 0; subset < known; ++subset) {
          subsets[known + subset] = hn::Add(subsets[subset], weights);
        }
      }
#pragma GCC unroll 16
      for (int64_t subset = 0; subset < kSubsets; ++subset) {
        hn::Store(subsets[subset], kFloats, tables + (group * kSubsets + subset) * kPanel + offset);
      }
      zero_if_finite = hn::MulAdd(subsets[kSubsets - 1], all(0), zero_if_finite);
    }
  }
  return hn::AllTrue(kFloats, hn::Eq(zero_if_finite, all(0)));
}

template <int kUsedGroups>
void look_up(const float* tables, const uint32_t* words, int64_t rows, float* totals,
             Input upcoming) {
  for (int64_t row = 0; row < rows; ++row, totals += kPanel) {
    if (row < upcoming.rows) {
      prefetch(upcoming.row(row), kPanel);
    }
    const uint64_t word = words[row];
    Floats sums[kPanelVectors];
    for (int64_t vector = 0; vector < kPanelVectors; ++vector) {
      sums[vector] = hn::Load(kFloats, totals + vector * kLanes);
    }
#pragma GCC unroll 8
    for (int64_t group = 0; group < kUsedGroups; ++group) {
      const float* entry = entry_of<kPanel>(tables, word, group);
      for (int64_t vector = 0; vector < kPanelVectors; ++vector) {
        const Floats some = hn::Load(kFloats, entry + vector * kLanes);
        // The same sum, but some processors multiply and add in other units than they only add.
        sums[vector] =
            vector % 2 == 0 ? hn::Add(sums[vector], some) : hn::MulAdd(some, all(1), sums[vector]);
      }
    }
    for (int64_t vector = 0; vector < kPanelVectors; ++vector) {
      hn::Store(sums[vector], kFloats, totals + vector * kLanes);
    }
  }
}

// Cuts the result into blocks of rows by `width` columns, and calls `work(begin, end, left)`.
template <typename Work>
void for_each_block(const ProductCall& call, int64_t width, const Work& work) {
  const int64_t rows = call.result.rows;
  const int64_t panels = divide_up(call.result.columns, width);
  // A tall result is halved, so that two threads write the rows that they will later update. So
  // is one whose few panels would not split evenly.
  const int64_t blocks = rows >= 400 || (rows >= 64 && panels % 2 == 1 && panels < 8)
                             ? 2 * divide_up(rows, 2 * kMostRowsInABlock)
                             : 1;
  const int64_t height = divide_up(rows, blocks);
  parallel(blocks * panels, height * call.weight.rows, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t top = index / panels * height;
      work(top, std::min(top + height, rows), index % panels * width);
    }
  });
}

// Returns false if a weight is not finite: 0 times it is NaN, but a look-up would skip it.
bool table_product(const ProductCall& call, Bits bits) {
  std::atomic<bool> finite = true;
  for_each_block(call, kPanel, [&](int64_t begin, int64_t end, int64_t left) HWY_ATTR {
    Workspace workspace;
    auto* tables = workspace.take<float>(kGroups * kSubsets * kPanel);
    auto* totals = workspace.take<float>((end - begin) * kPanel);
    std::fill_n(totals, (end - begin) * kPanel, 0.0F);
    for (int64_t first = 0; first < call.weight.rows; first += kWordBits) {
      if (!build_tables(call, first, left, tables)) {
        finite = false;
      }
      // Next come the following word's weights or, after the last word, the result.
      const int64_t next = first + kWordBits;
      const Input upcoming =
          next < call.weight.rows
              ? Input{call.weight.row(next) + left, std::min(kWordBits, call.weight.rows - next),
                      call.weight.columns}
              : Input{call.result.row(begin) + left, end - begin, call.result.columns};
      with_constant<kGroups>(
          divide_up(call.weight.rows - first, kGroupBits), [&](auto groups) HWY_ATTR {
            look_up<groups>(tables, bits.words + first / kWordBits * bits.stride + begin,
                            end - begin, totals, upcoming);
          });
    }
    const ProductCall local = call;
    const int64_t width = std::min(kPanel, call.result.columns - left);
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t offset = 0; offset < width; offset += kLanes) {
        finish(local, row, left + offset,
               hn::Load(kFloats, totals + (row - begin) * kPanel + offset));
      }
    }
  });
  return finite;
}

void dense_product(const ProductCall& call) {
  const Input weight = call.weight;
  for_each_block(call, kTileWidth, [&](int64_t begin, int64_t end, int64_t left) HWY_ATTR {
    const int64_t width = std::min(kTileWidth, weight.columns - left);
    Term term{call.states.data,
              call.transposed ? 1 : call.states.columns,
              call.transposed ? call.states.columns : 1,
              weight.data + left,
              weight.columns,
              weight.rows};
    Workspace workspace;
    // An aligned copy of the panel pays when it is read often, and a ragged one needs padding.
    if (end - begin > kTileRows || width % kLanes != 0 || call.row_scales != nullptr) {
      auto* panel = workspace.take<float>(weight.rows * kTileWidth);
      for (int64_t row = 0; row < weight.rows; ++row) {
        for (int64_t offset = 0; offset < width; offset += kLanes) {
          hn::Store(load_weights(call, row, left + offset), kFloats,
                    panel + row * kTileWidth + offset);
        }
      }
      term.right = panel;
      term.right_stride = kTileWidth;
    }
    multiply({&term, 1}, begin, end, width,
             [call, left](int64_t row, int64_t offset, Floats value)
                 HWY_ATTR { finish(call, row, left + offset, value); });
  });
}

void product(const ProductCall& call) {
  if (call.result.rows >= kFewestRowsForTables) {
    Workspace workspace;
    const std::optional<Bits> bits = pack(call.states, call.transposed, workspace);
    if (bits && table_product(call, *bits)) {
      return;
    }
  }
  dense_product(call);
}

}  // namespace
}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bndbm::ops::cpu {

HWY_EXPORT(product);

void run_product(const ProductCall& call) { HWY_DYNAMIC_DISPATCH(product)(call); }

}  // namespace bndbm::ops::cpu
#endif
