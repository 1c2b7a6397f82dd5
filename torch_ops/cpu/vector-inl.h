// Vector building blocks. Highway includes this file once for each instruction set.
#if defined(BNDBM_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BNDBM_VECTOR_INL_H
#undef BNDBM_VECTOR_INL_H
#else
#define BNDBM_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>
#include <numbers>
#include <type_traits>

#include "torch_ops/cpu/threads.h"
#include "torch_ops/cpu/vector_kernels.h"
#include "torch_ops/cpu/workspace.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<int32_t> kInts;
constexpr hn::ScalableTag<uint32_t> kWords;
constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(kFloats));
using Floats = hn::Vec<hn::ScalableTag<float>>;
using Ints = hn::Vec<hn::ScalableTag<int32_t>>;
using Words = hn::Vec<hn::ScalableTag<uint32_t>>;
using Flags = hn::Mask<hn::ScalableTag<float>>;

/// Uninitialized rows of at least so many columns.
template <typename T>
MatrixOf<T> take_matrix(Workspace& workspace, int64_t rows, int64_t columns) {
  return {workspace.take<T>(rows * padded<T>(columns)), rows, padded<T>(columns)};
}

HWY_INLINE Floats all(float value) { return hn::Set(kFloats, value); }

/// Loads a vector of which only `available` floats exist; the other lanes are 0.
HWY_INLINE Floats load(const float* from, int64_t available) {
  if (HWY_LIKELY(available >= kLanes)) {
    return hn::LoadU(kFloats, from);
  }
#if HWY_MEM_OPS_MIGHT_FAULT
  HWY_ALIGN float lanes[kLanes] = {};
  // A call of memcpy would make the compiler spill all vectors, even where it is not taken.
#pragma GCC unroll 8
  for (int64_t lane = 0; lane < kLanes - 1; ++lane) {
    lanes[lane] = lane < available ? from[lane] : 0;
  }
  return hn::Load(kFloats, lanes);
#else
  return hn::MaskedLoad(hn::FirstN(kFloats, available), kFloats, from);
#endif
}

/// The same from a row of `matrix`, where it is quicker to read on into the next and drop that.
HWY_INLINE Floats load(Input matrix, const float* from, int64_t available) {
  if (available < kLanes && matrix.row(matrix.rows) - from >= kLanes) {
    return hn::IfThenElseZero(hn::FirstN(kFloats, available), hn::LoadU(kFloats, from));
  }
  return load(from, available);
}

HWY_INLINE void store(Floats value, float* to, int64_t available) {
  if (HWY_LIKELY(available >= kLanes)) {
    hn::StoreU(value, kFloats, to);
    return;
  }
#if HWY_MEM_OPS_MIGHT_FAULT
  HWY_ALIGN float lanes[kLanes];
  hn::Store(value, kFloats, lanes);
#pragma GCC unroll 8
  for (int64_t lane = 0; lane < kLanes - 1; ++lane) {
    if (lane < available) {
      to[lane] = lanes[lane];
    }
  }
#else
  hn::BlendedStore(value, hn::FirstN(kFloats, available), kFloats, to);
#endif
}

/// Calls `work(first, available)` for each vector of a row. Only the last call has to look at the
/// count.
template <typename Work>
HWY_INLINE HWY_FLATTEN void for_each_vector(int64_t size, const Work& work) {
  int64_t first = 0;
  for (; first + kLanes <= size; first += kLanes) {
    work(first, kLanes);
  }
  if (first < size) {
    work(first, size - first);
  }
}

/// A vector of integers, as floats.
template <typename Int>
HWY_INLINE Floats widen(const Int* sums) {
  const auto loaded = hn::Load(hn::Rebind<Int, hn::ScalableTag<float>>(), sums);
  if constexpr (sizeof(Int) == 2) {
    return hn::ConvertTo(kFloats, hn::PromoteTo(kInts, loaded));
  } else {
    return hn::ConvertTo(kFloats, loaded);
  }
}

/// The reverse, to the nearest integer.
template <typename Int>
HWY_INLINE void store_rounded(Floats value, Int* to) {
  if constexpr (sizeof(Int) == 2) {
    const hn::Rebind<Int, hn::ScalableTag<float>> tag;
    hn::Store(hn::DemoteTo(tag, hn::NearestInt(value)), tag, to);
  } else {
    hn::Store(hn::NearestInt(value), kInts, to);
  }
}

/// `to` is aligned.
HWY_INLINE void add_to(float* to, Floats value) {
  hn::Store(hn::Add(hn::Load(kFloats, to), value), kFloats, to);
}

/// A panel's pieces of successive rows lie too far apart for the processor to fetch them unasked.
/// This asks for one of up to 32 floats.
HWY_INLINE void prefetch(const float* piece, int64_t width) {
  for (const int64_t offset : {int64_t{0}, width / 2, width - 1}) {
    __builtin_prefetch(piece + offset, 0, 2);
  }
}

HWY_INLINE float sum(Floats value) { return hn::GetLane(hn::SumOfLanes(kFloats, value)); }

HWY_INLINE Floats ones_where(Flags flags) { return hn::IfThenElseZero(flags, all(1)); }

/// One bit for each lane.
HWY_INLINE uint32_t bits_of(Flags flags) {
  uint8_t bytes[8] = {};
  hn::StoreMaskBits(kFloats, flags, bytes);
  uint16_t bits = 0;
  std::memcpy(&bits, bytes, sizeof(bits));
  return bits;
}

HWY_INLINE Flags is_grey(Floats value) {
  return hn::Not(hn::Or(hn::Eq(value, all(0)), hn::Eq(value, all(1))));
}

/// exp(-x), to a relative error of 1e-7 (2 + |x|). It stays within 2^±60, which keeps denormals out
/// of later sums.
HWY_INLINE Floats exp_minus(Floats x) {
  const Floats power =
      hn::Min(hn::Max(hn::Mul(x, all(-std::numbers::log2e_v<float>)), all(-60)), all(60));
  // Adding 1.5 * 2^23 rounds to a whole power, and leaves that power in the low bits.
  const Floats shifted = hn::Add(power, all(0x1.8p23F));
  const Floats rest = hn::Sub(power, hn::Sub(shifted, all(0x1.8p23F)));
  // The minimax polynomial of 2^rest, in pairs of terms for a short chain of dependencies.
  const Floats square = hn::Mul(rest, rest);
  const Floats upper = hn::MulAdd(hn::MulAdd(rest, all(0.00132647269F), all(0.00967151266F)),
                                  square, hn::MulAdd(rest, all(0.0555073374F), all(0.240222421F)));
  const Floats series = hn::MulAdd(upper, square, hn::MulAdd(rest, all(0.693146978F), all(1)));
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(kInts, shifted));
  return hn::BitCast(kFloats, hn::Add(hn::BitCast(kInts, series), exponent));
}

/// `result`, or NaN where `input` is: the bounds in `exp_minus` would make a number of it.
HWY_INLINE Floats keep_nan(Floats input, Floats result) {
  return hn::IfThenElse(hn::Eq(input, input), result, input);
}

HWY_INLINE Floats sigmoid(Floats signal) {
  return keep_nan(signal, hn::Div(all(1), hn::Add(all(1), exp_minus(signal))));
}

HWY_INLINE Words word(uint32_t value) { return hn::Set(kWords, value); }

/// element::uniform in each lane, from `unit * kStride + key.low` and from `key.high`.
HWY_INLINE Floats uniform(Words x, Words high) {
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), word(element::kFirstMultiplier));
  x = hn::Mul(hn::Xor(hn::Xor(x, hn::ShiftRight<15>(x)), high), word(element::kSecondMultiplier));
  x = hn::ShiftRight<element::kDroppedBits>(hn::Xor(x, hn::ShiftRight<15>(x)));
  return hn::MulAdd(hn::ConvertTo(kFloats, hn::BitCast(kInts, x)), all(element::kUniformStep),
                    all(element::kUniformStep / 2));
}

/// That for the units of one row, a vector at a time.
class Uniforms {
 public:
  HWY_INLINE Uniforms(int64_t seed, int64_t row) {
    const element::Key key = element::row_key(seed, row);
    counter_ = hn::Add(hn::Mul(hn::Iota(kWords, 0), word(element::kStride)), word(key.low));
    high_ = word(key.high);
  }

  HWY_INLINE Floats next() {
    const Floats numbers = uniform(counter_, high_);
    counter_ = hn::Add(counter_, word(static_cast<uint32_t>(element::kStride * kLanes)));
    return numbers;
  }

  /// u < sigmoid(signal), without the division. The signal is not NaN.
  HWY_INLINE Flags sigmoid_draw(Floats signal) {
    const Floats numbers = next();
    return hn::Lt(hn::MulAdd(numbers, exp_minus(signal), numbers), all(1));
  }

 private:
  Words counter_;
  Words high_;
};

/// Calls `work` with `count`, from 1 to kMost, as a compile-time constant.
template <int kMost, typename Work>
HWY_INLINE void with_constant(int64_t count, const Work& work) {
  if constexpr (kMost > 1) {
    if (count < kMost) {
      return with_constant<kMost - 1>(count, work);
    }
  }
  work(std::integral_constant<int, kMost>());
}

}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
