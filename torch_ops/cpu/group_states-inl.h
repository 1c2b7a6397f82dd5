// The lowest layer of Gibbs chains whose units form softmax groups, included once for each
// instruction set. Each lane of a vector is a chain, so a group of any size wastes none.
#if defined(BNDBM_GROUP_STATES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BNDBM_GROUP_STATES_INL_H
#undef BNDBM_GROUP_STATES_INL_H
#else
#define BNDBM_GROUP_STATES_INL_H
#endif

#include "torch_ops/cpu/grid_weights-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {

/// Groups are drawn for so many chains at once: whole vectors, and whole blocks to transpose.
constexpr int64_t kBandChains = std::max<int64_t>(kLanes, 8);

template <typename Int>
class GroupStates {
 public:
  /// Of `count` chains from `top`. At first no unit is on.
  GroupStates(const GibbsCall& call, int64_t top, int64_t count, Workspace& workspace)
      : call_(call), top_(top), count_(count) {
    const int64_t groups = std::ssize(call.groups);
    const int64_t units = call.groups.empty() ? 0 : call.states[0].columns;
    on_ = {workspace.take<int32_t>(count * groups), count, groups};
    held_ = {workspace.take<int32_t>(count * groups), count, groups};
    by_unit_ = workspace.take<Int>(padded<Int>(units) * kBandChains);
    sums_ = workspace.take<float>(units * kLanes);
    std::fill_n(on_.data, count * groups, kNone);
    std::fill_n(held_.data, count * groups, kFree);
    for (int64_t chain = 0; call.held != nullptr && chain < count; ++chain) {
      read_held(chain);
    }
  }

  /// Draws from `signals` in steps of the `grid`, and adds what changed to each chain's `flips`.
  /// Rows of `signals` can be read in whole bands.
  HWY_FLATTEN HWY_NOINLINE void draw(MatrixOf<Int> signals, float grid, int64_t seed,
                                     Flips* flips) {
    for (int64_t band = 0; band < count_; band += kBandChains) {
      for (int64_t unit = 0; unit < call_.states[0].columns; unit += kBlock<Int>) {
        for (int64_t chain = 0; chain < kBandChains; chain += kBlock<Int>) {
          transpose_block(signals.row(band + chain) + unit, signals.columns,
                          by_unit_ + unit * kBandChains + chain, kBandChains);
        }
      }
      for (int64_t first = band; first < std::min(band + kBandChains, count_); first += kLanes) {
        draw_lanes(first, grid, seed, flips);
      }
    }
  }

  void write(Output states) const {
    std::fill_n(states.row(top_), count_ * states.columns, 0.0F);
    for (int64_t chain = 0; chain < count_; ++chain) {
      for (const int32_t unit : std::span(on_.row(chain), on_.columns)) {
        if (unit != kNone) {
          states.row(top_ + chain)[unit] = 1;
        }
      }
    }
  }

 private:
  static constexpr int32_t kNone = -1;
  static constexpr int32_t kFree = -2;

  void read_held(int64_t chain) {
    const float* given = call_.states[0].row(top_ + chain);
    const bool* is_held = call_.held + (top_ + chain) * call_.states[0].columns;
    for (int64_t group = 0, first = 0; group < on_.columns; first += call_.groups[group++]) {
      if (is_held[first]) {
        const float* end = given + first + call_.groups[group];
        const float* found = std::find(given + first, end, 1.0F);
        held_.row(chain)[group] = found == end ? kNone : static_cast<int32_t>(found - given);
      }
    }
  }

  // In each lane, how many units of a group come before the one that is on: all if none is.
  HWY_INLINE auto choose(const Int* signals, const float* bias, int64_t size, float grid,
                         Floats uniforms) {
    const auto signal = [&](int64_t unit) HWY_ATTR {
      return hn::MulAdd(widen(signals + unit * kBandChains), all(grid), all(bias[unit]));
    };
    Floats top = size == 1 ? all(0) : signal(0);
    for (int64_t unit = 0; unit < size; ++unit) {
      top = hn::Max(top, signal(unit));
    }
    Floats total = all(0);
    for (int64_t unit = 0; unit < size; ++unit) {
      total = hn::Add(total, exp_minus(hn::Sub(top, signal(unit))));
      hn::Store(total, kFloats, sums_ + unit * kLanes);
    }
    const Floats mark = hn::Mul(uniforms, size == 1 ? hn::Add(total, exp_minus(top)) : total);
    auto passed = hn::Zero(kInts);
    for (int64_t unit = 0; unit < std::max<int64_t>(size - 1, 1); ++unit) {
      const Flags is_passed = hn::Le(hn::Load(kFloats, sums_ + unit * kLanes), mark);
      passed = hn::Sub(passed, hn::BitCast(kInts, hn::VecFromMask(kFloats, is_passed)));
    }
    return passed;
  }

  HWY_INLINE void draw_lanes(int64_t first_chain, float grid, int64_t seed, Flips* flips) {
    HWY_ALIGN uint32_t lows[kLanes];
    HWY_ALIGN uint32_t highs[kLanes];
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      const element::Key key = element::row_key(seed, call_.first_row + top_ + first_chain + lane);
      lows[lane] = key.low;
      highs[lane] = key.high;
    }
    const int64_t lanes = std::min(kLanes, count_ - first_chain);
    for (int64_t group = 0, first = 0; group < on_.columns; first += call_.groups[group++]) {
      const int64_t size = call_.groups[group];
      const Words counter = word(static_cast<uint32_t>(first) * element::kStride);
      const Floats uniforms =
          uniform(hn::Add(hn::Load(kWords, lows), counter), hn::Load(kWords, highs));
      HWY_ALIGN int32_t passed[kLanes];
      hn::Store(choose(by_unit_ + first * kBandChains + first_chain % kBandChains,
                       call_.biases[0] + first, size, grid, uniforms),
                kInts, passed);
      for (int64_t lane = 0; lane < lanes; ++lane) {
        const int32_t drawn =
            passed[lane] == size ? kNone : static_cast<int32_t>(first) + passed[lane];
        const int32_t held = held_.row(first_chain + lane)[group];
        set(on_.row(first_chain + lane)[group], held == kFree ? drawn : held,
            flips[first_chain + lane]);
      }
    }
  }

  // Without a branch, which would mispredict.
  static HWY_INLINE void set(int32_t& state, int32_t next, Flips& flips) {
    const auto changes = static_cast<int64_t>(next != state);
    flips.on[flips.on_count] = next;
    flips.off[flips.off_count] = state;
    flips.on_count += changes & static_cast<int64_t>(next != kNone);
    flips.off_count += changes & static_cast<int64_t>(state != kNone);
    state = next;
  }

  const GibbsCall& call_;
  int64_t top_;
  int64_t count_;
  MatrixOf<int32_t> on_{};    // The unit that is on in each group of each chain.
  MatrixOf<int32_t> held_{};  // The one that must be.
  Int* by_unit_;              // The signals of one band, transposed.
  float* sums_;
};

}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
