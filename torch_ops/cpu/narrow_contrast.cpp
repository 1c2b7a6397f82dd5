// The gradient of the weights above binary states. The values above are rounded to whole steps, so
// that tables of subset sums, as in product.cpp, hold 16-bit integers: twice as many in a vector.
#include <atomic>
#include <bit>

#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/narrow_contrast.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/bits-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

// The tables of one chunk of rows and one panel of columns take 24 KiB, and stay in L1. A last
// chunk may be longer, so that a batch of 100 is one.
constexpr int64_t kUsualChunkRows = 3 * kWordBits;
constexpr int64_t kChunkRows = 4 * kWordBits;
constexpr int64_t kPanel = 32;
constexpr int64_t kMostRowsInABlock = 512;
// The grid is fixed, so that a row rounds alike in whichever shard it lies.
constexpr float kStepsInOne = 255;
static_assert(kStepsInOne * kChunkRows <= INT16_MAX);

constexpr hn::ScalableTag<int16_t> kShorts;
constexpr auto kShortLanes = static_cast<int64_t>(hn::MaxLanes(kShorts));
using Shorts = hn::Vec<hn::ScalableTag<int16_t>>;

// What turns the sums of a chunk into floats: sum * step + bias * the row's scale.
struct Scaling {
  HWY_ALIGN float steps[kPanel] = {};
  HWY_ALIGN float bias[kPanel] = {};
  const float* row_scales = nullptr;
};

// One thread's sums for a block of the result's rows and a panel of its columns.
class Block {
 public:
  Block(Output result, int64_t top, int64_t rows, int64_t left)
      : top(top),
        rows(rows),
        left(left),
        width(std::min(kPanel, result.columns - left)),
        result_{result.row(top) + left, rows, result.columns},
        factors_(workspace_.take<int16_t>(kChunkRows * kPanel)),
        tables_(workspace_.take<int16_t>(kChunkRows / kGroupBits * kSubsets * kPanel)),
        totals_{workspace_.take<float>(rows * kPanel), rows, kPanel} {
    std::fill_n(factors_, kChunkRows * kPanel, 0);
  }

  /// Sets a vector of the next chunk's right factor, in steps.
  HWY_INLINE void set(int64_t row, int64_t offset, Floats steps) const {
    store_rounded(steps, factors_ + row * kPanel + offset);
  }

  /// Adds that chunk, which starts at row `first`, and meanwhile fetches the `upcoming` one.
  void add(Bits bits, int64_t first, int64_t depth, const Scaling& scaling, Input upcoming) {
    const int64_t groups = divide_up(depth, kGroupBits);
    build(groups);
    bits.words += first / kWordBits * bits.stride + top;
    const bool is_last = upcoming.rows == 0;
    const Output to = is_last && width == kPanel ? result_ : totals_;
    const Input ahead = is_last ? Input{result_.row(kRowsAhead), rows, result_.columns} : upcoming;
    add_rows(bits, groups, scaling, to, ahead);
    so_far_ = {totals_.data, rows, kPanel};
    for (int64_t row = 0; is_last && width < kPanel && row < rows; ++row) {
      std::copy_n(totals_.row(row), width, result_.row(row));
    }
  }

  const int64_t top;
  const int64_t rows;
  const int64_t left;
  const int64_t width;

 private:
  static constexpr int64_t kRowsAhead = 8;
  HWY_ALIGN static constexpr float kZeros[kPanel] = {};

  void build(int64_t groups) {
    const int16_t* factors = factors_;
    int16_t* table = tables_;
    for (; groups > 0; --groups, factors += kGroupBits * kPanel, table += kSubsets * kPanel) {
      for (int64_t offset = 0; offset < kPanel; offset += kShortLanes) {
        Shorts subsets[kSubsets];
        subsets[0] = hn::Zero(kShorts);
#pragma GCC unroll 16
        for (unsigned subset = 1; subset < kSubsets; ++subset) {
          subsets[subset] =
              hn::Add(subsets[subset & (subset - 1)],
                      hn::Load(kShorts, factors + std::countr_zero(subset) * kPanel + offset));
        }
#pragma GCC unroll 16
        for (int64_t subset = 0; subset < kSubsets; ++subset) {
          hn::Store(subsets[subset], kShorts, table + subset * kPanel + offset);
        }
      }
    }
  }

  HWY_INLINE void add_rows(Bits bits, int64_t groups, const Scaling& scaling, Output to,
                           Input ahead) const {
    constexpr int64_t kVectors = kPanel / kShortLanes;
    const int16_t* const tables = tables_;
    const Input so_far = so_far_;
    for (int64_t row = 0; row < to.rows; ++row) {
      if (row < ahead.rows) {
        prefetch(ahead.row(row), kPanel);
      }
      Shorts sums[kVectors];
      for (int64_t vector = 0; vector < kVectors; ++vector) {
        sums[vector] = hn::Zero(kShorts);
      }
      const uint32_t* word = bits.words + row;
      const int16_t* table = tables;
      const auto add_entry = [&](int64_t group) HWY_ATTR {
        const int16_t* entry = entry_of<kPanel>(table, *word, group);
        for (int64_t vector = 0; vector < kVectors; ++vector) {
          sums[vector] = hn::Add(sums[vector], hn::Load(kShorts, entry + vector * kShortLanes));
        }
      };
      int64_t rest = groups;
      for (; rest >= kGroups; rest -= kGroups) {
#pragma GCC unroll 8
        for (int64_t group = 0; group < kGroups; ++group) {
          add_entry(group);
        }
        word += bits.stride;
        table += kGroups * kSubsets * kPanel;
      }
      while (rest > 0) {
        add_entry(--rest);
      }
      HWY_ALIGN int16_t whole[kPanel];
      for (int64_t vector = 0; vector < kVectors; ++vector) {
        hn::Store(sums[vector], kShorts, whole + vector * kShortLanes);
      }
      const Floats scale = all(scaling.row_scales[top + row]);
#pragma GCC unroll 8
      for (int64_t at = 0; at < kPanel; at += kLanes) {
        const Floats before = hn::MulAdd(scale, hn::Load(kFloats, scaling.bias + at),
                                         hn::Load(kFloats, so_far.row(row) + at));
        hn::StoreU(hn::MulAdd(widen(whole + at), hn::Load(kFloats, scaling.steps + at), before),
                   kFloats, to.row(row) + at);
      }
    }
  }

  Workspace workspace_;
  Output result_;
  int16_t* factors_;
  int16_t* tables_;
  Output totals_;
  Input so_far_{kZeros, 0, 0};
};

// The chunk of a panel that starts at row `first`. It has no rows if the matrix ends before.
Input chunk_of(Input matrix, int64_t first, int64_t left) {
  const int64_t rest = matrix.rows - first;
  return rest > 0 ? Input{matrix.row(first) + left, rest > kChunkRows ? kUsualChunkRows : rest,
                          matrix.columns}
                  : Input{};
}

void count_below(const ContrastCall& call, const Bits (&bits)[2], const Block& block) {
  for (int64_t unit = block.top; unit < block.top + block.rows; ++unit) {
    call.below_sums[unit] = 0;
    for (const int side : {0, 1}) {
      int count = 0;
      for (int64_t word = 0; word * kWordBits < call.sides[side].below.rows; ++word) {
        count += std::popcount(bits[side].words[word * bits[side].stride + unit]);
      }
      call.below_sums[unit] += static_cast<float>(count) * call.sides[side].share;
    }
  }
}

// Returns whether all values above fit the grid.
bool add_sides(const ContrastCall& call, const Bits (&bits)[2], Block& block) {
  Scaling scaling{.row_scales = call.below_offset};
  HWY_ALIGN float sums[kPanel] = {};
  Flags fit = hn::FirstN(kFloats, kLanes);
  for (const int side : {0, 1}) {
    const auto [below, above, share] = call.sides[side];
    std::fill_n(scaling.steps, kPanel, share / kStepsInOne);
    for (int64_t first = 0, end = 0; first < above.rows; first = end) {
      const Input chunk = chunk_of(above, first, block.left);
      end += chunk.rows;
      for (int64_t offset = 0; offset < block.width; offset += kLanes) {
        const Floats centre = load(call.above_offset + block.left + offset, block.width - offset);
        Floats exact = all(0);
        Floats rounded = all(0);
        for (int64_t row = 0; row < chunk.rows; ++row) {
          const Floats value =
              hn::Sub(load(above, chunk.row(row) + offset, block.width - offset), centre);
          const Floats steps = hn::Round(hn::Mul(value, all(kStepsInOne)));
          block.set(row, offset, steps);
          fit = hn::And(fit, hn::Le(hn::Abs(value), all(1)));
          exact = hn::Add(exact, value);
          rounded = hn::Add(rounded, steps);
        }
        add_to(sums + offset, hn::Mul(exact, all(share)));
        // `below` stays binary: its offset is a rank-one correction.
        hn::Store(hn::Mul(rounded, all(-scaling.steps[0])), kFloats, scaling.bias + offset);
      }
      const bool turns = side == 0 && end == above.rows;
      block.add(
          bits[side], first, chunk.rows, scaling,
          turns ? chunk_of(call.sides[1].above, 0, block.left) : chunk_of(above, end, block.left));
    }
  }
  if (block.top == 0) {
    std::copy_n(sums, block.width, call.above_sums + block.left);
  }
  if (block.left == 0) {
    count_below(call, bits, block);
  }
  return hn::AllTrue(kFloats, fit);
}

bool narrow_contrast(const ContrastCall& call) {
  Workspace workspace;
  const std::optional<Bits> data = pack(call.sides[0].below, /*transposed=*/true, workspace);
  const std::optional<Bits> chains = pack(call.sides[1].below, /*transposed=*/true, workspace);
  if (!data || !chains) {
    return false;
  }
  const int64_t panels = divide_up(call.pairs.columns, kPanel);
  const int64_t blocks = divide_up(call.pairs.rows, kMostRowsInABlock);
  const int64_t height = divide_up(call.pairs.rows, blocks);
  std::atomic<bool> fit = true;
  parallel(blocks * panels, height * call.sides[0].below.rows,
           [&](int64_t begin, int64_t end) HWY_ATTR {
             for (int64_t index = begin; index < end; ++index) {
               const int64_t top = index / panels * height;
               Block block(call.pairs, top, std::min(height, call.pairs.rows - top),
                           index % panels * kPanel);
               if (!add_sides(call, {*data, *chains}, block)) {
                 fit = false;
               }
             }
           });
  return fit;
}

}  // namespace
}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bndbm::ops::cpu {

HWY_EXPORT(narrow_contrast);

bool run_narrow_contrast(const ContrastCall& call) {
  return HWY_DYNAMIC_DISPATCH(narrow_contrast)(call);
}

}  // namespace bndbm::ops::cpu
#endif
