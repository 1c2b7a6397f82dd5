// Weights of 8 bits for signals of 16, included once for each instruction set. Gibbs sweeps wait
// for the cache to deliver rows of weights, so half of the bytes take half of the time.
#if defined(BNDBM_BYTE_WEIGHTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BNDBM_BYTE_WEIGHTS_INL_H
#undef BNDBM_BYTE_WEIGHTS_INL_H
#else
#define BNDBM_BYTE_WEIGHTS_INL_H
#endif

#include <mutex>
#include <numeric>

#include "torch_ops/cpu/grid_weights-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {

/// What the few weights that no byte can hold have beyond it, by the unit that sends.
class Excesses {
 public:
  struct Entry {
    int32_t sender;
    int32_t receiver;
    int32_t steps;
  };

  Excesses() = default;
  Excesses(const std::vector<Entry>& entries, int64_t senders)
      : firsts_(senders + 2), entries_(entries.size()) {
    for (const Entry& entry : entries) {
      ++firsts_[entry.sender + 2];
    }
    std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
    for (const Entry& entry : entries) {
      entries_[firsts_[entry.sender + 1]++] = entry;
    }
  }

  void add(std::span<const Flips> flips, MatrixOf<int16_t> signals) const {
    Workspace workspace;
    auto* senders = workspace.take<int32_t>(std::ssize(firsts_));
    for (int64_t chain = 0; chain < std::ssize(flips) && !entries_.empty(); ++chain) {
      add({flips[chain].on, static_cast<size_t>(flips[chain].on_count)}, 1, senders,
          signals.row(chain));
      add({flips[chain].off, static_cast<size_t>(flips[chain].off_count)}, -1, senders,
          signals.row(chain));
    }
  }

 private:
  void add(std::span<const int32_t> units, int32_t sign, int32_t* senders, int16_t* signals) const {
    // Most units have no entry, and a branch for each would mispredict.
    size_t count = 0;
    for (const int32_t unit : units) {
      senders[count] = unit;
      count += static_cast<size_t>(firsts_[unit + 1] != firsts_[unit]);
    }
    for (const int32_t unit : std::span(senders, count)) {
      for (int32_t index = firsts_[unit]; index < firsts_[unit + 1]; ++index) {
        int16_t& signal = signals[entries_[index].receiver];
        signal = static_cast<int16_t>(signal + sign * entries_[index].steps);
      }
    }
  }

  std::vector<int32_t> firsts_;
  std::vector<Entry> entries_;
};

constexpr hn::ScalableTag<int16_t> kShorts;
constexpr int64_t kShortLanes = kPerVector<int16_t>;
using Shorts = hn::Vec<hn::ScalableTag<int16_t>>;

HWY_INLINE Shorts high_bytes(Shorts lanes) {
  return hn::BitCast(kShorts, hn::ShiftRight<8>(hn::BitCast(hn::ScalableTag<uint16_t>(), lanes)));
}

/// The rows of a matrix, rounded. A lane of 16 bits holds two weights, each plus `kOffset`: in its
/// low byte that of a unit in one vector of signals, and in its high byte that of the same lane in
/// the next.
struct ByteRows {
  static constexpr int16_t kMostSteps = 127;
  static constexpr int16_t kOffset = kMostSteps + 1;
  static constexpr int64_t kBand = kSignalStretch;

  ByteRows(Input weight, float grid, Workspace& workspace)
      : rows(weight.rows),
        columns(weight.columns),
        width(divide_up(columns, kBand) * kBand),
        lanes(take_matrix<int16_t>(workspace, divide_up(rows, kBand) * kBand, width / 2)) {
    std::vector<Excesses::Entry> entries;
    std::mutex mutex;
    parallel(rows, width, [&](int64_t begin, int64_t end) HWY_ATTR {
      const std::vector<Excesses::Entry> found = round_rows(weight, grid, begin, end);
      const std::scoped_lock lock(mutex);
      entries.insert(entries.end(), found.begin(), found.end());
    });
    std::fill(lanes.row(rows), lanes.row(lanes.rows), 0);
    excess_up = {entries, rows};
    for (Excesses::Entry& entry : entries) {
      std::swap(entry.sender, entry.receiver);
    }
    excess_down = {entries, columns};
  }

  int64_t rows;
  int64_t columns;
  int64_t width;  ///< The columns with their padding.
  MatrixOf<int16_t> lanes;
  Excesses excess_up;
  Excesses excess_down;

 private:
  [[nodiscard]] std::vector<Excesses::Entry> round_rows(Input weight, float grid, int64_t begin,
                                                        int64_t end) const {
    std::vector<Excesses::Entry> found;
    Workspace workspace;
    auto* steps = workspace.take<int16_t>(width);
    for (int64_t row = begin; row < end; ++row) {
      round_row(weight, row, grid, steps, width);
      int16_t* to = lanes.row(row);
      for (int64_t first = 0, size = width; first < size; first += 2 * kShortLanes) {
        Shorts cut = hn::Zero(kShorts);
        const auto byte = [&](int64_t column) HWY_ATTR {
          const Shorts whole = hn::Load(kShorts, steps + column);
          const Shorts held =
              hn::Min(hn::Max(whole, hn::Set(kShorts, -kMostSteps)), hn::Set(kShorts, kMostSteps));
          cut = hn::Or(cut, hn::Xor(whole, held));
          return hn::Add(held, hn::Set(kShorts, kOffset));
        };
        const Shorts low = byte(first);
        hn::Store(hn::Or(low, hn::ShiftLeft<8>(byte(first + kShortLanes))), kShorts,
                  to + first / 2);
        if (HWY_UNLIKELY(!hn::AllTrue(kShorts, hn::Eq(cut, hn::Zero(kShorts))))) {
          note_excesses(steps, row, first, found);
        }
      }
    }
    return found;
  }

  static HWY_NOINLINE void note_excesses(const int16_t* steps, int64_t row, int64_t first,
                                         std::vector<Excesses::Entry>& found) {
    for (int64_t column = first; column < first + 2 * kShortLanes; ++column) {
      if (const int32_t one = steps[column]; std::abs(one) > kMostSteps) {
        found.push_back({static_cast<int32_t>(row), static_cast<int32_t>(column),
                         one > 0 ? one - kMostSteps : one + kMostSteps});
      }
    }
  }
};

/// Such rows and their transpose, in panels. The sum of some rows' lanes and the sum of their high
/// bytes give both vectors of signals, so nothing has to be unpacked.
class ByteWeights {
 public:
  using Int = int16_t;

  ByteWeights(const ByteRows& rounded, Workspace& workspace)
      : rounded_(rounded),
        up_(rounded.lanes.rows, rounded.width / 2, workspace),
        down_(rounded.width, rounded.lanes.rows / 2, workspace) {
    parallel(up_.rows / kBand, kBand * rounded.width, [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t top = begin * kBand; top < end * kBand; top += kBand) {
        copy_band(top);
        turn_band(top);
      }
    });
  }

  /// As `WholeWeights::send`.
  HWY_NOINLINE void send(bool upwards, std::span<const Flips> flips, MatrixOf<Int> signals) const {
    const Panels& panels = upwards ? up_ : down_;
    for (int64_t first = 0; first < panels.lanes; first += Panels::kWidth) {
      const MatrixOf<Int> panel = panels.from(first);
      with_constant<Panels::kLines>(panel.columns / kLine, [&](auto lines) HWY_ATTR {
        for (int64_t chain = 0; chain < std::ssize(flips); ++chain) {
          add_rows<lines * kLine / kShortLanes>(flips[chain], panel.data,
                                                signals.row(chain) + 2 * first);
        }
      });
    }
    (upwards ? rounded_.excess_up : rounded_.excess_down).add(flips, signals);
  }

 private:
  static constexpr int64_t kBand = ByteRows::kBand;
  static constexpr int64_t kLine = kPerLine<Int>;

  // A matrix as one panel after another, so that the length of their rows is a constant.
  struct Panels {
    static constexpr int kLines = 2;
    static constexpr int64_t kWidth = kLines * kLine;

    Panels(int64_t rows, int64_t lanes, Workspace& workspace)
        : rows(rows), lanes(lanes), data(workspace.take<Int>(rows * lanes)) {}

    /// The panel that holds a lane, from that lane on.
    [[nodiscard]] MatrixOf<Int> from(int64_t lane) const {
      const int64_t first = lane / kWidth * kWidth;
      return {data + first * rows + lane - first, rows, std::min(kWidth, lanes - first)};
    }

    int64_t rows;
    int64_t lanes;
    Int* data;
  };

  void copy_band(int64_t top) const {
    for (int64_t lane = 0; lane < up_.lanes; lane += kLine) {
      const MatrixOf<Int> panel = up_.from(lane);
      for (int64_t row = top; row < top + kBand; ++row) {
        std::memcpy(panel.row(row), rounded_.lanes.row(row) + lane, kCacheLine);
      }
    }
  }

  // Rows are first joined in pairs as columns are, so that the transpose has the same form.
  void turn_band(int64_t top) const {
    const int64_t width = down_.rows;
    Workspace workspace;
    const auto pairs = take_matrix<Int>(workspace, kBand / 2, width);
    const Shorts low_bytes = hn::Set(kShorts, UINT8_MAX);
    for (int64_t pair = 0; pair < pairs.rows; ++pair) {
      const Int* upper = rounded_.lanes.row(top + pair / kShortLanes * kShortLanes + pair);
      const Int* lower = upper + kShortLanes * rounded_.lanes.columns;
      for (int64_t column = 0; column < width; column += 2 * kShortLanes) {
        const Shorts first = hn::Load(kShorts, upper + column / 2);
        const Shorts second = hn::Load(kShorts, lower + column / 2);
        hn::Store(hn::Or(hn::And(first, low_bytes), hn::ShiftLeft<8>(second)), kShorts,
                  pairs.row(pair) + column);
        hn::Store(hn::Or(high_bytes(first), hn::AndNot(low_bytes, second)), kShorts,
                  pairs.row(pair) + column + kShortLanes);
      }
    }
    const MatrixOf<Int> panel = down_.from(top / 2);
    transpose_band(pairs, rounded_.columns, panel.data, panel.columns);
  }

  // These sums wrap around, which leaves the signals right, since those fit 16 bits.
  template <int kVectors>
  static HWY_INLINE void add_rows(const Flips& flips, const Int* weights, Int* signal) {
    constexpr int64_t kStride = kVectors * kShortLanes;
    Shorts whole[kVectors];
    Shorts high[kVectors];
    for (int vector = 0; vector < kVectors; ++vector) {
      whole[vector] = high[vector] = hn::Zero(kShorts);
    }
#pragma GCC unroll 2
    for (int64_t i = 0; i < flips.on_count; ++i) {
      const Int* row = weights + flips.on[i] * kStride;
      for (int vector = 0; vector < kVectors; ++vector) {
        const Shorts lanes = hn::Load(kShorts, row + vector * kShortLanes);
        whole[vector] = hn::Add(whole[vector], lanes);
        high[vector] = hn::Add(high[vector], high_bytes(lanes));
      }
    }
#pragma GCC unroll 2
    for (int64_t i = 0; i < flips.off_count; ++i) {
      const Int* row = weights + flips.off[i] * kStride;
      for (int vector = 0; vector < kVectors; ++vector) {
        const Shorts lanes = hn::Load(kShorts, row + vector * kShortLanes);
        whole[vector] = hn::Sub(whole[vector], lanes);
        high[vector] = hn::Sub(high[vector], high_bytes(lanes));
      }
    }
    const Shorts offsets =
        hn::Set(kShorts, static_cast<Int>((flips.on_count - flips.off_count) * ByteRows::kOffset));
    const auto add = [&](Shorts sums, Int* to) HWY_ATTR {
      hn::Store(hn::Add(hn::Load(kShorts, to), hn::Sub(sums, offsets)), kShorts, to);
    };
#pragma GCC unroll 8
    for (int vector = 0; vector < kVectors; ++vector) {
      add(hn::Sub(whole[vector], hn::ShiftLeft<8>(high[vector])),
          signal + 2 * vector * kShortLanes);
      add(high[vector], signal + (2 * vector + 1) * kShortLanes);
    }
  }

  const ByteRows& rounded_;
  Panels up_;
  Panels down_;
};

}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
