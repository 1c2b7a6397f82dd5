// Products of the moves of mean-field values with weights, both rounded to 16 or 8 bits. It is
// included once for each instruction set.
#if defined(BNDBM_ROUNDED_MOVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BNDBM_ROUNDED_MOVES_INL_H
#undef BNDBM_ROUNDED_MOVES_INL_H
#else
#define BNDBM_ROUNDED_MOVES_INL_H
#endif

#include <cmath>

#include "torch_ops/cpu/mean_field-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {

// Each stretch of so many moves, and of the weights that they meet, is scaled to a length. By
// Cauchy and Schwarz their product then fits its integer, with room for the rounding.
constexpr int64_t kStretch = 256;
constexpr float kLeastSquare = 1e-24F;

// An integer product takes a register of its own before it is added, so these tiles are narrower
// than those of floats.
constexpr int kWordRows = kLanes == 16 ? 8 : 5;
constexpr int kWordVectors = 2;
constexpr int64_t kWordWidth = kWordVectors * kLanes;

/// A word holds two numbers of successive depths, and their products add up in 32 bits.
struct InShorts {
  using Move = uint16_t;
  static constexpr float kLengthOfMoves = 32700;
  static constexpr float kLengthOfWeights = 65000;
  static constexpr float kLargestWeight = INT16_MAX - 1;
  static constexpr int kOffset = 0;

  static HWY_INLINE Ints multiply_add(Ints moves, Ints weights, Ints sums) {
#if HWY_TARGET == HWY_SCALAR
    const auto half = [](Ints pair, int shift) { return static_cast<int16_t>(pair.raw >> shift); };
    return hn::Add(sums, hn::Set(kInts, half(moves, 0) * half(weights, 0) +
                                            half(moves, 16) * half(weights, 16)));
#else
    const hn::ScalableTag<int16_t> halves;
    // Only x86 keeps each pair's sum in its lane. There VNNI does all this in one instruction.
    constexpr bool kInPlace = HWY_ARCH_X86 != 0 && HWY_TARGET != HWY_EMU128;
    Ints odd = hn::Zero(kInts);
    const Ints even = hn::ReorderWidenMulAccumulate(kInts, hn::BitCast(halves, moves),
                                                    hn::BitCast(halves, weights),
                                                    kInPlace ? sums : hn::Zero(kInts), odd);
    return kInPlace ? even : hn::Add(sums, hn::RearrangeToOddPlusEven(even, odd));
#endif
  }

  static HWY_INLINE Ints total(Ints sums, Ints /*of_offsets*/) { return sums; }
};

// Bytes gain only on x86 without VNNI, and Highway has had their product since version 1.1.
#if HWY_TARGET >= HWY_AVX3 && HWY_TARGET <= HWY_SSE4 && HWY_MAJOR * 100 + HWY_MINOR > 100

/// A word holds four, and each half of it adds up two products in 16 bits. Moves have no sign, so
/// they have an offset. What that adds may wrap around, but one pair's products must not.
struct InBytes {
  using Move = uint8_t;
  static constexpr float kLengthOfMoves = 127;
  static constexpr float kLengthOfWeights = 232;
  static constexpr float kLargestWeight = 64;
  static constexpr int kOffset = 128;

  static HWY_INLINE Ints multiply_add(Ints moves, Ints weights, Ints sums) {
    const hn::ScalableTag<int16_t> halves;
    const auto pairs =
        hn::SatWidenMulPairwiseAdd(halves, hn::BitCast(hn::ScalableTag<uint8_t>(), moves),
                                   hn::BitCast(hn::ScalableTag<int8_t>(), weights));
    return hn::BitCast(kInts, hn::Add(hn::BitCast(halves, sums), pairs));
  }

  static HWY_INLINE Ints total(Ints sums, Ints of_offsets) {
    const hn::ScalableTag<int16_t> halves;
    return hn::SumsOf2(hn::Sub(hn::BitCast(halves, sums), hn::BitCast(halves, of_offsets)));
  }
};
using Coarsest = InBytes;
#else
using Coarsest = InShorts;
#endif

template <typename Form>
constexpr int64_t kInAWord = sizeof(int32_t) / sizeof(typename Form::Move);

template <typename Form>
class RoundedWeights {
 public:
  RoundedWeights() = default;

  /// `floats` are as in `Panels`.
  RoundedWeights(const float* floats, int64_t depth, int64_t columns, Workspace& workspace)
      : depth(depth),
        columns(columns),
        steps(take_matrix<float>(workspace, divide_up(depth, kStretch), columns)),
        of_offsets(take_matrix<int32_t>(workspace, steps.rows, columns)),
        words_(workspace.take<int32_t>(divide_up(depth, kDepths) * (steps.columns + kLanes))) {
    for_each_panel_in_parallel(columns, depth, [&](int64_t left, int64_t width) HWY_ATTR {
      for (int64_t first = 0; first < depth; first += kStretch) {
        for (int64_t offset = 0; offset < width; offset += kLanes) {
          round_stretch({floats + left * depth + first * width + offset,
                         std::min(kStretch, depth - first), width},
                        first, left + offset);
        }
      }
    });
    for (int64_t stretch = 0; stretch < steps.rows; ++stretch) {
      coarsest_step = std::max(coarsest_step,
                               *std::max_element(steps.row(stretch), steps.row(stretch) + columns));
    }
  }

  /// They lie in panels of `kWordWidth`.
  [[nodiscard]] int32_t* words_at(int64_t row, int64_t column) const {
    return words_ + (column / kWordWidth * divide_up(depth, kDepths) + row / kDepths) * kWordWidth +
           column % kWordWidth;
  }

  int64_t depth = 0;
  int64_t columns = 0;
  Output steps{};                  ///< Of each stretch and column.
  MatrixOf<int32_t> of_offsets{};  ///< Their sums with moves of 0.
  float coarsest_step = 0;

 private:
  static constexpr int64_t kDepths = kInAWord<Form>;

  // Rounds one vector of columns.
  HWY_INLINE void round_stretch(Input from, int64_t first, int64_t column) const {
    Floats squares = all(kLeastSquare);
    Floats largest = all(0);
    for (int64_t row = 0; row < from.rows; ++row) {
      const Floats weights = hn::Load(kFloats, from.row(row));
      squares = hn::MulAdd(weights, weights, squares);
      largest = hn::Max(largest, hn::Abs(weights));
    }
    const Floats step = hn::Max(hn::Mul(hn::Sqrt(squares), all(1 / Form::kLengthOfWeights)),
                                hn::Mul(largest, all(1 / Form::kLargestWeight)));
    const Floats scale = hn::Div(all(1), step);
    constexpr int kBits = 32 / kDepths;
    const Ints offsets = hn::BitCast(kInts, word(Form::kOffset * 0x01010101U));
    Ints sums = hn::Zero(kInts);
    int32_t* to = words_at(first, column);
    for (int64_t top = 0; top < from.rows; top += kDepths, to += kWordWidth) {
      Ints packed = hn::Zero(kInts);
#pragma GCC unroll 4
      for (int64_t row = top + kDepths - 1; row >= top; --row) {
        const Floats weights = row < from.rows ? hn::Load(kFloats, from.row(row)) : all(0);
        const Ints rounded = hn::NearestInt(hn::Mul(weights, scale));
        packed = hn::Or(hn::ShiftLeft<kBits>(packed),
                        hn::And(rounded, hn::Set(kInts, (1 << kBits) - 1)));
      }
      hn::Store(packed, kInts, to);
      sums = Form::multiply_add(offsets, packed, sums);
    }
    hn::Store(keep_nan(squares, step), kFloats, steps.row(first / kStretch) + column);
    hn::Store(sums, kInts, of_offsets.row(first / kStretch) + column);
  }

  int32_t* words_ = nullptr;
};

/// The moves of one layer in some rows of a block.
template <typename Form>
class RoundedMoves {
 public:
  RoundedMoves(int64_t most_units, Workspace& workspace)
      : moves_(take_matrix<typename Form::Move>(workspace, kBlockRows, most_units)),
        steps_(take_matrix<float>(workspace, kBlockRows, divide_up(most_units, kStretch))) {}

  void clear() { count_ = 0; }

  /// `moves` are padded with zeros to whole vectors, and `squares` are the sums of their stretches.
  HWY_NOINLINE void add(int64_t row, std::span<const float> moves, const float* squares) {
    const hn::Rebind<typename Form::Move, hn::ScalableTag<float>> tag;
    // Adding 1.5 * 2^23 rounds, and leaves the integer in the low bits.
    const Floats shift = all(0x1.8p23F + Form::kOffset);
    auto* rounded = moves_.row(count_);
    float* step = steps_.row(count_);
    for (int64_t first = 0; first < std::ssize(moves); first += kStretch, ++step, ++squares) {
      *step = std::sqrt(*squares) / Form::kLengthOfMoves;
      const Floats scale = all(1 / *step);
      const int64_t end = std::min(first + kStretch, std::ssize(moves));
#pragma GCC unroll 4
      for (int64_t unit = first; unit < end; unit += kLanes) {
        const Floats some = hn::MulAdd(hn::Load(kFloats, &moves[unit]), scale, shift);
        hn::Store(hn::TruncateTo(tag, hn::BitCast(kWords, some)), tag, rounded + unit);
      }
    }
    rows_[count_++] = row;
  }

  /// Adds what each row's moves send to that row of `signals`.
  void send(const RoundedWeights<Form>& weights, Output signals) const {
    for (int64_t first = 0; first < weights.depth && count_ > 0; first += kStretch) {
      for (int64_t left = 0; left < weights.columns; left += kWordWidth) {
        with_constant<kWordVectors>(
            divide_up(weights.columns - left, kLanes),
            [&](auto vectors) HWY_ATTR { send_panel<vectors>(weights, first, left, signals); });
      }
    }
  }

 private:
  template <int kVectors>
  void send_panel(const RoundedWeights<Form>& weights, int64_t first, int64_t left,
                  Output signals) const {
    const TermOf<int32_t> term{
        reinterpret_cast<const int32_t*>(moves_.data + first),
        moves_.columns / kInAWord<Form>,
        1,
        weights.words_at(first, left),
        kWordWidth,
        divide_up(std::min(kStretch, weights.depth - first), kInAWord<Form>)};
    const Input of_rows{steps_.data + first / kStretch, steps_.rows, steps_.columns};
    const float* of_columns = weights.steps.row(first / kStretch) + left;
    const int32_t* of_offsets = weights.of_offsets.row(first / kStretch) + left;
    const auto finish = [=, rows = rows_](int64_t place, int64_t offset, Ints sums) HWY_ATTR {
      const Ints sent = Form::total(sums, hn::Load(kInts, of_offsets + offset));
      const Floats step = hn::Mul(all(*of_rows.row(place)), hn::Load(kFloats, of_columns + offset));
      float* signal = signals.row(rows[place]) + left + offset;
      hn::Store(hn::MulAdd(hn::ConvertTo(kFloats, sent), step, hn::Load(kFloats, signal)), kFloats,
                signal);
    };
    for (int64_t top = 0; top < count_; top += kWordRows) {
      with_constant<kWordRows>(count_ - top, [&](auto rows) HWY_ATTR {
        multiply_tile<rows, kVectors, Form>(std::span(&term, 1), top, finish);
      });
    }
  }

  MatrixOf<typename Form::Move> moves_;
  Output steps_;
  int64_t rows_[kBlockRows] = {};
  int64_t count_ = 0;
};

}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
