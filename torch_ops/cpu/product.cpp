// States times weights. Binary states use subset-sum tables: the 16 sums of each 4 weight rows are
// added up once, and each row of states then costs one look-up where it would cost 4 products.
#include <atomic>

#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/product.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/dense-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

// The tables for one word of states and one panel of columns take 16 KiB, and stay in L1.
constexpr int64_t kWordBits = 32;
constexpr int64_t kGroupBits = 4;
constexpr int64_t kGroups = kWordBits / kGroupBits;
constexpr int64_t kSubsets = 1 << kGroupBits;
constexpr int64_t kPanel = 32;
constexpr int64_t kPanelVectors = kPanel / kLanes;
// Below this many rows the tables cost more than they save.
constexpr int64_t kFewestRowsForTables = 16;
constexpr int64_t kMostRowsInABlock = 1024;

// Word w of row r is at words[w * stride + r].
struct Bits {
  uint32_t* words;
  int64_t stride;
};

bool pack_rows(Input states, Bits bits, int64_t begin, int64_t end) {
  for (int64_t row = begin; row < end; ++row) {
    const float* values = states.row(row);
    Flags grey = hn::FirstN(kFloats, 0);
    for (int64_t first = 0; first < states.columns; first += kWordBits) {
      uint32_t word = 0;
      for (int64_t bit = 0; bit < kWordBits && first + bit < states.columns; bit += kLanes) {
        const Floats value = load(values + first + bit, states.columns - first - bit);
        grey = hn::Or(grey, is_grey(value));
        word |= bits_of(hn::Eq(value, all(1))) << bit;
      }
      bits.words[first / kWordBits * bits.stride + row] = word;
    }
    if (!hn::AllFalse(kFloats, grey)) {
      return false;
    }
  }
  return true;
}

// The same from the transpose, for words [begin, end) of every row.
bool pack_columns(Input states, Bits bits, int64_t begin, int64_t end) {
  for (int64_t index = begin; index < end; ++index) {
    const int64_t first = index * kWordBits;
    for (int64_t column = 0; column < states.columns; column += kLanes) {
      Flags grey = hn::FirstN(kFloats, 0);
      Words word = hn::Zero(kWords);
      for (int64_t row = std::min(first + kWordBits, states.rows) - 1; row >= first; --row) {
        const Floats value = load(states.row(row) + column, states.columns - column);
        grey = hn::Or(grey, is_grey(value));
        const Words on = hn::BitCast(kWords, hn::VecFromMask(kFloats, hn::Eq(value, all(1))));
        word = hn::Sub(hn::Add(word, word), on);
      }
      if (!hn::AllFalse(kFloats, grey)) {
        return false;
      }
      hn::Store(word, kWords, bits.words + index * bits.stride + column);
    }
  }
  return true;
}

// Returns whether all states are binary.
bool pack(const ProductCall& call, Bits bits) {
  std::atomic<bool> binary = true;
  const int64_t items = call.transposed ? divide_up(call.states.rows, kWordBits) : call.states.rows;
  const int64_t cost = call.states.columns * (call.transposed ? kWordBits : 1);
  parallel(items, cost, [&](int64_t begin, int64_t end) HWY_ATTR {
    if (!(call.transposed ? pack_columns : pack_rows)(call.states, bits, begin, end)) {
      binary = false;
    }
  });
  return binary;
}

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
  const Floats weights = load(call.weight.row(row) + column, available);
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

// A panel's pieces of successive rows lie too far apart for the processor to fetch them unasked.
struct Upcoming {
  const float* piece;
  int64_t stride;
  int64_t rows;

  HWY_INLINE void prefetch(int64_t row) const {
    if (row < rows) {
      for (const int64_t offset : {int64_t{0}, kPanel / 2, kPanel - 1}) {
        __builtin_prefetch(piece + row * stride + offset, 0, 2);
      }
    }
  }
};

template <int kUsedGroups>
void look_up(const float* tables, const uint32_t* words, int64_t rows, float* totals,
             Upcoming upcoming) {
  for (int64_t row = 0; row < rows; ++row, totals += kPanel) {
    upcoming.prefetch(row);
    const uint64_t word = words[row];
    Floats sums[kPanelVectors];
    for (int64_t vector = 0; vector < kPanelVectors; ++vector) {
      sums[vector] = hn::Load(kFloats, totals + vector * kLanes);
    }
#pragma GCC unroll 8
    for (int64_t group = 0; group < kUsedGroups; ++group) {
      // One shift and one mask give the entry's place in bytes.
      constexpr uint64_t kEntryBytes = kPanel * sizeof(float);
      const uint64_t place =
          (word * kEntryBytes >> (group * kGroupBits)) & ((kSubsets - 1) * kEntryBytes);
      const auto* entry = reinterpret_cast<const float*>(
          reinterpret_cast<const char*>(tables + group * kSubsets * kPanel) + place);
      for (int64_t vector = 0; vector < kPanelVectors; ++vector) {
        sums[vector] = hn::Add(sums[vector], hn::Load(kFloats, entry + vector * kLanes));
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
  // A tall result is halved, so that two threads write the rows that they will later update.
  const int64_t blocks = rows >= 400 ? 2 * divide_up(rows, 2 * kMostRowsInABlock) : 1;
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
      const Upcoming upcoming =
          next < call.weight.rows
              ? Upcoming{call.weight.row(next) + left, call.weight.columns,
                         std::min(kWordBits, call.weight.rows - next)}
              : Upcoming{call.result.row(begin) + left, call.result.columns, end - begin};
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
             [&](int64_t row, int64_t offset, Floats value)
                 HWY_ATTR { finish(call, row, left + offset, value); });
  });
}

void product(const ProductCall& call) {
  if (call.result.rows >= kFewestRowsForTables) {
    Workspace workspace;
    const int64_t stride = padded<uint32_t>(call.result.rows);
    const Bits bits{workspace.take<uint32_t>(divide_up(call.weight.rows, kWordBits) * stride),
                    stride};
    if (pack(call, bits) && table_product(call, bits)) {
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
