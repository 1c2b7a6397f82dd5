// The gradient of the weights above binary states. The values above are rounded to bytes, and each
// unit below adds up the rows in which it is on, or those in which it is off if they are fewer.
#include <atomic>
#include <numeric>

#include "torch_ops/cpu/places.h"
#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/narrow_contrast.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/bits-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

// The grid is fixed, so that a row rounds alike in whichever shard it lies. Two values fit a byte.
constexpr float kStepsInOne = INT8_MAX;
// The number of a row in its chunk fits a byte, and the sum of their values 16 bits.
constexpr int64_t kChunkRows = 256;
constexpr int64_t kMostUnitsInABlock = 512;
// A word holds the values of the same lane in four vectors of columns.
constexpr int64_t kVectorColumns = 4 * kLanes;
constexpr int kPanelVectors = 4;
constexpr int64_t kPanelWords = kPanelVectors * kLanes;
constexpr int64_t kPanelColumns = kPanelVectors * kVectorColumns;

HWY_INLINE Words odd_bytes(Words words) {
#if HWY_TARGET == HWY_SCALAR
  return hn::And(hn::ShiftRight<8>(words), word(0x00FF00FF));
#else
  return hn::BitCast(kWords, hn::ShiftRight<8>(hn::BitCast(hn::ScalableTag<uint16_t>(), words)));
#endif
}

// The sums of the even and of the odd bytes of some rows, each in half a word.
struct Sums {
  HWY_ALIGN uint32_t even[kPanelWords];
  HWY_ALIGN uint32_t odd[kPanelWords];

  // Of the four vectors of columns that share the words from `at`.
  [[nodiscard]] HWY_INLINE Floats of_vector(int64_t at, int64_t vector) const {
    const Words both = hn::Load(kWords, (vector % 2 == 0 ? even : odd) + at);
    const Words half = vector < 2 ? hn::And(both, word(UINT16_MAX)) : hn::ShiftRight<16>(both);
    return hn::ConvertTo(kFloats, hn::BitCast(kInts, half));
  }
};

// With a `total`, the result is what the other rows add up to.
template <int kVectors>
HWY_INLINE void add_up(const uint32_t* panel, std::span<const uint8_t> rows, const Sums* total,
                       Sums& sums) {
  Words whole[kVectors];
  Words odd[kVectors];
  for (int vector = 0; vector < kVectors; ++vector) {
    whole[vector] = odd[vector] = word(0);
  }
  const auto add = [&](auto... some) HWY_ATTR {
    for (int vector = 0; vector < kVectors; ++vector) {
      Words words = word(0);
      ((words = hn::Add(words, hn::Load(kWords, panel + some * kPanelWords + vector * kLanes))),
       ...);
      whole[vector] = hn::Add(whole[vector], words);
      odd[vector] = hn::Add(odd[vector], odd_bytes(words));
    }
  };
  for (size_t index = 1; index < rows.size(); index += 2) {
    add(rows[index - 1], rows[index]);
  }
  if (rows.size() % 2 == 1) {
    add(rows.back());
  }
#pragma GCC unroll 8
  for (int vector = 0; vector < kVectors; ++vector) {
    const int64_t at = vector * kLanes;
    Words even = hn::Sub(whole[vector], hn::ShiftLeft<8>(odd[vector]));
    if (total != nullptr) {
      even = hn::Sub(hn::Load(kWords, total->even + at), even);
      odd[vector] = hn::Sub(hn::Load(kWords, total->odd + at), odd[vector]);
    }
    hn::Store(even, kWords, sums.even + at);
    hn::Store(odd[vector], kWords, sums.odd + at);
  }
}

// One thread's work on a block of the units below.
class Block {
 public:
  Block(const ContrastCall& call, int64_t top, int64_t units)
      : call_(call), top_(top), units_(units), shares_on_(units) {
    for (const auto& [below, above, share] : call.sides) {
      for (int64_t first = 0; first < below.rows; first += kChunkRows) {
        const int64_t rows = std::min(kChunkRows, below.rows - first);
        chunks_.push_back({{below.row(first), rows, below.columns},
                           {above.row(first), rows, above.columns},
                           share,
                           workspace_.take<int32_t>(units),
                           take_matrix<uint8_t>(workspace_, units, rows / 2 + 8),
                           workspace_.take<uint32_t>(rows * kPanelWords)});
      }
    }
    totals_ = workspace_.take<Sums>(2 * std::ssize(chunks_));
    sums_ = totals_ + chunks_.size();
  }

  /// Returns whether all states below are binary, and all values above between 0 and 1.
  bool run() {
    if (!std::ranges::all_of(chunks_, [&](const Chunk& chunk) { return list_rows(chunk); })) {
      return false;
    }
    if (call_.below_sums != nullptr) {
      std::ranges::copy(shares_on_, call_.below_sums + top_);
    }
    bool fit = true;
    for (int64_t left = 0; fit && left < call_.pairs.columns; left += kPanelColumns) {
      with_constant<kPanelVectors>(divide_up(call_.pairs.columns - left, kVectorColumns),
                                   [&](auto vectors) HWY_ATTR { fit = run_panel<vectors>(left); });
    }
    return fit;
  }

 private:
  struct Chunk {
    Input below;
    Input above;
    float share;
    int32_t* counts;          // Of the rows in which each unit is on.
    MatrixOf<uint8_t> lists;  // Those rows, or the others.
    uint32_t* panel;

    [[nodiscard]] bool is_mostly_on(int64_t unit) const { return counts[unit] > below.rows / 2; }
  };

  // For each column of a panel, the offset above and the contrast of the rounded values less that.
  struct Centering {
    HWY_ALIGN float offsets[kPanelColumns];
    HWY_ALIGN float contrasts[kPanelColumns];
  };

  HWY_NOINLINE bool list_rows(const Chunk& chunk) {
    const int64_t rows = chunk.below.rows;
    const int64_t words = divide_up(rows, kWordBits);
    Flags grey = hn::FirstN(kFloats, 0);
    for (int64_t first = 0; first < units_ && hn::AllFalse(kFloats, grey); first += kLanes) {
      HWY_ALIGN uint32_t bits[kChunkRows / kWordBits][kLanes];
      for (int64_t index = 0; index < words; ++index) {
        hn::Store(word_down(chunk.below, index * kWordBits, top_ + first, grey), kWords,
                  bits[index]);
      }
      for (int64_t unit = first; unit < std::min(first + kLanes, units_); ++unit) {
        chunk.counts[unit] = 0;
        for (int64_t index = 0; index < words; ++index) {
          chunk.counts[unit] += std::popcount(bits[index][unit - first]);
        }
        shares_on_[unit] += static_cast<float>(chunk.counts[unit]) * chunk.share;
        const uint32_t turn = chunk.is_mostly_on(unit) ? UINT32_MAX : 0;
        uint8_t* list = chunk.lists.row(unit);
        for (int64_t row = 0; row < rows; row += 8) {
          // Rows past the end may come after those of the list, which has room for them.
          const auto byte =
              static_cast<uint8_t>((bits[row / kWordBits][unit - first] ^ turn) >> row % kWordBits);
          const uint64_t places =
              std::bit_cast<uint64_t>(kPlaces[byte]) + row * 0x0101010101010101U;
          std::memcpy(list, &places, sizeof(places));
          list += std::popcount(byte);
        }
      }
    }
    return hn::AllFalse(kFloats, grey);
  }

  // Adds the chunk's contrast of the values as they are to `exact`, and returns whether they fit.
  template <int kVectors>
  static HWY_INLINE bool round_panel(const Chunk& chunk, int64_t left, const Centering& centering,
                                     float* exact) {
    constexpr int64_t kRowsAhead = 4;
    const Input above = chunk.above;
    const int64_t width = std::min(kPanelColumns, above.columns - left);
    const Floats share = all(chunk.share);
    Flags fit = hn::FirstN(kFloats, kLanes);
    HWY_ALIGN float last[kPanelColumns] = {};
    for (int64_t row = 0; row < above.rows; ++row) {
      const float* values = above.row(row) + left;
      if (width < kVectors * kVectorColumns) {
        std::copy_n(std::exchange(values, last), width, last);
      }
      for (int64_t at = 0; at < kVectors * kLanes; at += kLanes) {
        prefetch(above.row(std::min(row + kRowsAhead, above.rows - 1)) + left + 4 * at,
                 kVectorColumns);
        Words packed = word(0);
#pragma GCC unroll 4
        for (int64_t vector = 3; vector >= 0; --vector) {
          const int64_t column = 4 * at + vector * kLanes;
          const Floats value = hn::LoadU(kFloats, values + column);
          fit = hn::And(fit, hn::Le(hn::Abs(hn::Sub(value, all(0.5))), all(0.5)));
          add_to(exact + column,
                 hn::Mul(hn::Sub(value, hn::Load(kFloats, centering.offsets + column)), share));
          packed = hn::Or(hn::ShiftLeft<8>(packed),
                          hn::BitCast(kWords, hn::NearestInt(hn::Mul(value, all(kStepsInOne)))));
        }
        hn::Store(packed, kWords, chunk.panel + row * kPanelWords + at);
      }
    }
    return hn::AllTrue(kFloats, fit);
  }

  template <int kVectors>
  HWY_NOINLINE bool run_panel(int64_t left) const {
    const int64_t width = std::min(kPanelColumns, call_.pairs.columns - left);
    Centering centering{};
    std::copy_n(call_.above_offset + left, width, centering.offsets);
    HWY_ALIGN float exact[kPanelColumns] = {};
    uint8_t every_row[kChunkRows];
    std::iota(every_row, every_row + kChunkRows, 0);
    float all_shares = 0;
    for (size_t index = 0; const Chunk& chunk : chunks_) {
      if (!round_panel<kVectors>(chunk, left, centering, exact)) {
        return false;
      }
      add_up<kVectors>(chunk.panel, {every_row, every_row + chunk.above.rows}, nullptr,
                       totals_[index++]);
      all_shares += chunk.share * static_cast<float>(chunk.above.rows);
    }
    if (top_ == 0) {
      std::copy_n(exact, width, call_.above_sums + left);
    }
    // That is the row of a unit that is always on, and has no offset.
    finish<kVectors>(totals_, centering, all_shares, 0, centering.contrasts, kPanelColumns);

    for (int64_t unit = 0; unit < units_; ++unit) {
      float* to = call_.pairs.row(top_ + unit) + left;
      for (int64_t column = 0; column < width && unit + 1 < units_; column += kPerLine<float>) {
        __builtin_prefetch(to + call_.pairs.columns + column, /*for writing*/ 1);
      }
      for (size_t index = 0; const Chunk& chunk : chunks_) {
        const bool turns = chunk.is_mostly_on(unit);
        const uint8_t* list = chunk.lists.row(unit);
        const int64_t count = turns ? chunk.below.rows - chunk.counts[unit] : chunk.counts[unit];
        add_up<kVectors>(chunk.panel, {list, list + count}, turns ? totals_ + index : nullptr,
                         sums_[index]);
        ++index;
      }
      finish<kVectors>(sums_, centering, shares_on_[unit], call_.below_offset[top_ + unit], to,
                       width);
    }
    return true;
  }

  // Makes a row of the result from each chunk's `sums`. Each offset is a rank-one correction.
  template <int kVectors>
  HWY_INLINE void finish(const Sums* sums, const Centering& centering, float share_on, float offset,
                         float* to, int64_t width) const {
    for (int64_t at = 0; at < kVectors * kLanes; at += kLanes) {
      Floats values[4];
#pragma GCC unroll 4
      for (int64_t vector = 0; vector < 4; ++vector) {
        const int64_t column = 4 * at + vector * kLanes;
        values[vector] =
            hn::MulAdd(all(-share_on), hn::Load(kFloats, centering.offsets + column),
                       hn::Mul(all(-offset), hn::Load(kFloats, centering.contrasts + column)));
      }
      for (size_t index = 0; index < chunks_.size(); ++index) {
        const Floats step = all(chunks_[index].share * (1 / kStepsInOne));
#pragma GCC unroll 4
        for (int64_t vector = 0; vector < 4; ++vector) {
          values[vector] = hn::MulAdd(sums[index].of_vector(at, vector), step, values[vector]);
        }
      }
#pragma GCC unroll 4
      for (int64_t vector = 0; vector < 4; ++vector) {
        if (const int64_t column = 4 * at + vector * kLanes; column < width) {
          store(values[vector], to + column, width - column);
        }
      }
    }
  }

  const ContrastCall& call_;
  int64_t top_;
  int64_t units_;
  Workspace workspace_;
  std::vector<Chunk> chunks_;
  std::vector<float> shares_on_;  // For each unit, what the rows in which it is on count for.
  Sums* totals_;                  // For each chunk, of all its rows.
  Sums* sums_;                    // The same of one unit's rows.
};

bool narrow_contrast(const ContrastCall& call) {
  // Each block rounds all values above, which takes as long as the sums of about so many units.
  constexpr int64_t kFewestUnitsInABlock = 48;
  const int64_t units = call.pairs.rows;
  std::atomic<bool> fit = true;
  share_out(units, std::max(even_piece(units, kMostUnitsInABlock), kFewestUnitsInABlock),
            [&](Pieces& pieces) HWY_ATTR {
              do {
                if (!Block(call, pieces.begin, pieces.end - pieces.begin).run()) {
                  fit = false;
                }
              } while (fit && pieces.next());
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
