// Binary states as bits, which pick entries from tables of subset sums. It is included once for
// each instruction set.
#if defined(BNDBM_BITS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BNDBM_BITS_INL_H
#undef BNDBM_BITS_INL_H
#else
#define BNDBM_BITS_INL_H
#endif

#include <atomic>

#include "torch_ops/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {

constexpr int64_t kWordBits = 32;
constexpr int64_t kGroupBits = 4;
constexpr int64_t kGroups = kWordBits / kGroupBits;
constexpr int64_t kSubsets = 1 << kGroupBits;

// Word w of row r is at words[w * stride + r].
struct Bits {
  uint32_t* words;
  int64_t stride;
};

inline bool pack_rows(Input states, Bits bits, int64_t begin, int64_t end) {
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

/// For a vector of columns, a word of the states down from row `first`. It notes those that are
/// neither 0 nor 1.
HWY_INLINE Words word_down(Input states, int64_t first, int64_t column, Flags& grey) {
  Words word = hn::Zero(kWords);
  for (int64_t row = std::min(first + kWordBits, states.rows) - 1; row >= first; --row) {
    const Floats value = load(states.row(row) + column, states.columns - column);
    grey = hn::Or(grey, is_grey(value));
    const Words on = hn::BitCast(kWords, hn::VecFromMask(kFloats, hn::Eq(value, all(1))));
    word = hn::Sub(hn::Add(word, word), on);
  }
  return word;
}

// As `pack_rows` from the transpose, for words [begin, end) of every row.
inline bool pack_columns(Input states, Bits bits, int64_t begin, int64_t end) {
  for (int64_t index = begin; index < end; ++index) {
    for (int64_t column = 0; column < states.columns; column += kLanes) {
      Flags grey = hn::FirstN(kFloats, 0);
      const Words word = word_down(states, index * kWordBits, column, grey);
      if (!hn::AllFalse(kFloats, grey)) {
        return false;
      }
      hn::Store(word, kWords, bits.words + index * bits.stride + column);
    }
  }
  return true;
}

/// The rows of `states`, or of its transpose, if all are binary.
inline std::optional<Bits> pack(Input states, bool transposed, Workspace& workspace) {
  const int64_t words = divide_up(transposed ? states.rows : states.columns, kWordBits);
  const int64_t stride = padded<uint32_t>(transposed ? states.columns : states.rows);
  const Bits bits{workspace.take<uint32_t>(words * stride), stride};
  std::atomic<bool> binary = true;
  parallel(transposed ? words : states.rows, states.columns * (transposed ? kWordBits : 1),
           [&](int64_t begin, int64_t end) HWY_ATTR {
             if (!(transposed ? pack_columns : pack_rows)(states, bits, begin, end)) {
               binary = false;
             }
           });
  return binary ? std::optional(bits) : std::nullopt;
}

/// The entry of `kWidth` sums that a word picks in one group's table. One shift and one mask give
/// its place in bytes.
template <int64_t kWidth, typename T>
HWY_INLINE const T* entry_of(const T* tables, uint64_t word, int64_t group) {
  constexpr uint64_t kBytes = kWidth * sizeof(T);
  const uint64_t place = (word * kBytes >> (group * kGroupBits)) & ((kSubsets - 1) * kBytes);
  return reinterpret_cast<const T*>(
      reinterpret_cast<const char*>(tables + group * kSubsets * kWidth) + place);
}

}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
