// Gibbs sweeps. Few units flip between sweeps, so each chain keeps its signals and adds or
// subtracts only the weight rows of the units that did. Weights are rounded to one integer grid:
// the sums are then exact, and the chains sample the rounded model with no drift.
#include <bit>
#include <cmath>
#include <limits>

#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/gibbs.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/group_states-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kBlockChains = 64;
constexpr int kPanelVectors = 8;
// The coarsest grid that int16 weights may use. Rounding moves a weight by half of it at most.
constexpr float kCoarsestNarrowGrid = 1.0F / 128;
// States are kept as bits.
constexpr int64_t kWordBits = 64;

// A weight matrix and its transpose, in aligned rows that are padded with zeros.
template <typename T>
struct TwoWay {
  T* up;    // One row for each unit below.
  T* down;  // One row for each unit above.
  int64_t up_stride;
  int64_t down_stride;
};

// Copies `weight` both ways. `convert(floats, to)` stores one vector as T.
template <typename T, typename Convert>
TwoWay<T> copy_two_way(Input weight, Workspace& workspace, const Convert& convert) {
  // A band of rows becomes one whole cache line in each row of the transpose.
  constexpr auto kBand = kCacheLine / static_cast<int64_t>(sizeof(T));
  const int64_t bands = divide_up(weight.rows, kBand);
  const int64_t width = divide_up(weight.columns, kBand) * kBand;
  const int64_t up_stride = padded<T>(weight.columns);
  const int64_t down_stride = padded<T>(weight.rows);
  const TwoWay<T> copy{workspace.take<T>(bands * kBand * up_stride),
                       workspace.take<T>(width * down_stride), up_stride, down_stride};
  parallel(bands, kBand * width, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t top = begin * kBand; top < end * kBand; top += kBand) {
      for (int64_t row = top; row < top + kBand; ++row) {
        T* to = copy.up + row * up_stride;
        int64_t column = 0;
        for (; row < weight.rows && column < weight.columns; column += kLanes) {
          convert(load(weight.row(row) + column, weight.columns - column), to + column);
        }
        std::fill(to + column, to + width, T{0});
      }
      for (int64_t column = 0; column < weight.columns; column += kBlock<T>) {
        for (int64_t row = top; row < top + kBand; row += kBlock<T>) {
          transpose_block(copy.up + row * up_stride + column, up_stride,
                          copy.down + column * down_stride + row, down_stride);
        }
      }
    }
  });
  return copy;
}

// Appends the numbers of the set bits. Eight at a time, with no test between them: the count is
// random, so a branch for each bit would mispredict. Up to 8 entries past the end are overwritten.
HWY_INLINE void append_units(uint64_t bits, int32_t first_unit, int32_t* list, int64_t& count) {
  int32_t* next = list + count;
  count += std::popcount(bits);
  do {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i, bits &= bits - 1) {
      // The top bit spares the compiler a test for zero.
      *next++ = first_unit + std::countr_zero(bits | uint64_t{1} << 63);
    }
  } while (bits != 0);
}

template <int kVectors, typename Int>
HWY_INLINE void add_rows(const Flips& flips, const Int* weights, int64_t stride, Int* signal) {
  const hn::ScalableTag<Int> tag;
  constexpr auto kWidth = static_cast<int64_t>(hn::MaxLanes(tag));
  hn::Vec<hn::ScalableTag<Int>> sums[kVectors];
  for (int vector = 0; vector < kVectors; ++vector) {
    sums[vector] = hn::Load(tag, signal + vector * kWidth);
  }
  for (int64_t i = 0; i < flips.on_count; ++i) {
    const Int* row = weights + flips.on[i] * stride;
    for (int vector = 0; vector < kVectors; ++vector) {
      sums[vector] = hn::Add(sums[vector], hn::Load(tag, row + vector * kWidth));
    }
  }
  for (int64_t i = 0; i < flips.off_count; ++i) {
    const Int* row = weights + flips.off[i] * stride;
    for (int vector = 0; vector < kVectors; ++vector) {
      sums[vector] = hn::Sub(sums[vector], hn::Load(tag, row + vector * kWidth));
    }
  }
  for (int vector = 0; vector < kVectors; ++vector) {
    hn::Store(sums[vector], tag, signal + vector * kWidth);
  }
}

// A block of chains that one thread takes through all sweeps.
template <typename Int>
class Chains {
 public:
  Chains(const GibbsCall& call, const std::vector<TwoWay<Int>>& weights, float grid, int64_t top,
         int64_t count)
      : call_(call),
        weights_(weights),
        grid_(grid),
        top_(top),
        count_(count),
        groups_(call, top, count, workspace_) {
    const int64_t rows = divide_up(count, kBandChains) * kBandChains;
    int64_t widest = 0;
    for (const Input& states : call.states) {
      const int64_t stride = padded<Int>(states.columns);
      const int64_t words = divide_up(states.columns, kWordBits);
      const Layer layer{states.columns,
                        {workspace_.take<Int>(rows * stride), rows, stride},
                        {workspace_.take<uint64_t>(count * words), count, words}};
      std::fill_n(layer.signals.data, rows * stride, 0);
      std::fill_n(layer.states.data, count * words, 0);
      layers_.push_back(layer);
      widest = std::max(widest, states.columns);
    }
    const int64_t stride = padded<int32_t>(widest + 8);
    lists_ = {workspace_.take<int32_t>(2 * count * stride), 2 * count, stride};
  }

  void run() {
    for (size_t layer = 1; layer < layers_.size(); layer += 2) {
      read_states(layer);
      send_flips(layer);
    }
    for (int64_t sweep = 0; sweep < call_.sweeps; ++sweep) {
      const bool last = sweep + 1 == call_.sweeps;
      for (const size_t parity : {0, 1}) {
        for (size_t layer = parity; layer < layers_.size(); layer += 2) {
          if (layer == 0 && !call_.groups.empty()) {
            draw_groups(sweep, last);
          } else {
            last ? draw<true>(layer, sweep) : draw<false>(layer, sweep);
          }
          if (!last || parity == 0) {
            send_flips(layer);
          }
        }
      }
    }
  }

 private:
  struct Layer {
    int64_t units;
    MatrixOf<Int> signals;  // What the neighbours send, in steps of the grid.
    MatrixOf<uint64_t> states;
  };

  // Sets a chain's states to `is_on(a vector's first unit, units available)`, and lists the flips.
  template <typename IsOn>
  HWY_INLINE void set_states(const Layer& layer, int64_t chain, const IsOn& is_on) {
    Flips flips{lists_.row(2 * chain), lists_.row(2 * chain + 1)};
    uint64_t* state = layer.states.row(chain);
    for (int32_t first = 0; first < layer.units; first += kWordBits, ++state) {
      const int64_t bits = std::min(kWordBits, layer.units - first);
      uint64_t now = 0;
      if (bits == kWordBits) {
#pragma GCC unroll 4
        for (int64_t bit = 0; bit < kWordBits; bit += kLanes) {
          now |= uint64_t{bits_of(is_on(first + bit, kLanes))} << bit;
        }
      } else {
        for (int64_t bit = 0; bit < bits; bit += kLanes) {
          now |= uint64_t{bits_of(is_on(first + bit, bits - bit))} << bit;
        }
        now &= (uint64_t{1} << bits) - 1;
      }
      append_units(now & ~*state, first, flips.on, flips.on_count);
      append_units(*state & ~now, first, flips.off, flips.off_count);
      *state = now;
    }
    flips_[chain] = flips;
  }

  void read_states(size_t index) {
    const Layer layer = layers_[index];
    for (int64_t chain = 0; chain < count_; ++chain) {
      const float* given = call_.states[index].row(top_ + chain);
      set_states(layer, chain, [&](int64_t unit, int64_t available) HWY_ATTR {
        return hn::Eq(load(given + unit, available), all(1));
      });
    }
  }

  template <bool kLastSweep>
  HWY_FLATTEN HWY_NOINLINE void draw(size_t index, int64_t sweep) {
    const Layer layer = layers_[index];
    const float* bias = call_.biases[index];
    const Floats grid = all(grid_);
    const int64_t seed = element::sweep_seed(call_.seed, sweep, index);
    for (int64_t chain = 0; chain < count_; ++chain) {
      Uniforms uniforms(seed, call_.first_row + top_ + chain);
      const Int* sums = layer.signals.row(chain);
      set_states(layer, chain, [&](int64_t unit, int64_t available) HWY_ATTR {
        const Floats signal = hn::MulAdd(widen(sums + unit), grid, load(bias + unit, available));
        const Flags on = uniforms.sigmoid_draw(signal);
        if constexpr (kLastSweep) {
          store(ones_where(on), call_.drawn[index].row(top_ + chain) + unit, available);
          if (index % 2 == 1) {
            store(sigmoid(signal), call_.probabilities[index / 2].row(top_ + chain) + unit,
                  available);
          }
        }
        return on;
      });
    }
  }

  void draw_groups(int64_t sweep, bool last) {
    for (int64_t chain = 0; chain < count_; ++chain) {
      flips_[chain] = {lists_.row(2 * chain), lists_.row(2 * chain + 1)};
    }
    groups_.draw(layers_[0].signals, grid_, element::sweep_seed(call_.seed, sweep, 0), flips_);
    if (last) {
      groups_.write(call_.drawn[0]);
    }
  }

  void send_flips(size_t layer) {
    if (layer > 0) {
      send(weights_[layer - 1].down, weights_[layer - 1].down_stride, layers_[layer - 1]);
    }
    if (layer + 1 < layers_.size()) {
      send(weights_[layer].up, weights_[layer].up_stride, layers_[layer + 1]);
    }
  }

  // One panel of columns serves every chain before the next is touched, so it stays in the cache.
  void send(const Int* weights, int64_t stride, const Layer& target) {
    constexpr auto kWidth = static_cast<int64_t>(hn::MaxLanes(hn::ScalableTag<Int>()));
    const int64_t total = divide_up(target.units, kWidth);
    const int64_t panel = divide_up(total, divide_up(total, kPanelVectors));
    for (int64_t first = 0; first < total; first += panel) {
      with_constant<kPanelVectors>(std::min(panel, total - first), [&](auto vectors) HWY_ATTR {
        for (int64_t chain = 0; chain < count_; ++chain) {
          add_rows<vectors>(flips_[chain], weights + first * kWidth, stride,
                            target.signals.row(chain) + first * kWidth);
        }
      });
    }
  }

  const GibbsCall& call_;
  const std::vector<TwoWay<Int>>& weights_;
  float grid_;
  int64_t top_;
  int64_t count_;
  Workspace workspace_;
  GroupStates<Int> groups_;
  std::vector<Layer> layers_;
  MatrixOf<int32_t> lists_{};
  Flips flips_[kBlockChains] = {};
};

template <typename Int>
void sweep_on_grid(const GibbsCall& call, float grid) {
  const auto round = [scale = 1 / grid](Floats value, Int* to) HWY_ATTR {
    const auto steps = hn::NearestInt(hn::Mul(value, all(scale)));
    if constexpr (sizeof(Int) == 2) {
      const hn::Rebind<Int, hn::ScalableTag<float>> tag;
      hn::Store(hn::DemoteTo(tag, steps), tag, to);
    } else {
      hn::Store(steps, kInts, to);
    }
  };
  const auto copy = [&](Input weight, Workspace& workspace)
                        HWY_ATTR { return copy_two_way<Int>(weight, workspace, round); };
  parallel_with_copies(call.weights, copy, call.states[0].rows,
                       [&](const auto& weights, int64_t begin, int64_t end) HWY_ATTR {
                         const int64_t size =
                             !call.groups.empty()
                                 ? kBlockChains
                                 : divide_up(end - begin, divide_up(end - begin, kBlockChains));
                         for (int64_t top = begin; top < end; top += size) {
                           Chains<Int>(call, weights, grid, top, std::min(size, end - top)).run();
                         }
                       });
}

// Of a group, only the largest weight can count towards a signal above.
void bound_by_groups(Input weight, Groups groups, float* above) {
  for (int64_t column = 0; column < weight.columns; column += kLanes) {
    const int64_t available = weight.columns - column;
    Floats total = all(0);
    int64_t row = 0;
    for (const int64_t size : groups) {
      Floats largest = all(0);
      for (const int64_t end = row + size; row < end; ++row) {
        largest = hn::Max(largest, hn::Abs(load(weight.row(row) + column, available)));
      }
      total = hn::Add(total, largest);
    }
    store(total, above + column, available);
  }
}

// The largest sum of magnitudes over the weights of one unit, which bounds every signal.
float largest_signal(const GibbsCall& call) {
  std::vector<float> sums;
  for (const Input& states : call.states) {
    sums.resize(sums.size() + states.columns);
  }
  float* below = sums.data();
  for (const Input& weight : call.weights) {
    run_margins({weight, nullptr, nullptr, below, below + weight.rows});
    if (below == sums.data() && !call.groups.empty()) {
      bound_by_groups(weight, call.groups, below + weight.rows);
    }
    below += weight.rows;
  }
  float largest = 0x1p-20F;
  for (const float sum : sums) {
    largest = sum > largest || std::isnan(sum) ? sum : largest;
  }
  return largest;
}

bool is_binary(Input states) {
  const int64_t size = states.rows * states.columns;
  Flags grey = hn::FirstN(kFloats, 0);
  for (int64_t i = 0; i < size; i += kLanes) {
    grey = hn::Or(grey, is_grey(load(states.data + i, size - i)));
  }
  return hn::AllFalse(kFloats, grey);
}

bool has_nan(const float* values, int64_t size) {
  Flags numbers = hn::FirstN(kFloats, kLanes);
  for (int64_t i = 0; i < size; i += kLanes) {
    const Floats some = load(values + i, size - i);
    numbers = hn::And(numbers, hn::Eq(some, some));
  }
  return !hn::AllTrue(kFloats, numbers);
}

bool gibbs(const GibbsCall& call) {
  int64_t units = 0;
  for (size_t layer = 0; layer < call.states.size(); ++layer) {
    units += call.states[layer].columns;
    if (has_nan(call.biases[layer], call.states[layer].columns) ||
        ((layer % 2 == 1 || (layer == 0 && call.held != nullptr)) &&
         !is_binary(call.states[layer]))) {
      return false;
    }
  }
  const float largest = largest_signal(call);
  if (!std::isfinite(largest)) {
    return false;
  }
  // Rounding can add half a step for each weight of a unit, so that much room is left.
  const int64_t room = units / 2 + 8;
  const auto steps = static_cast<float>(std::numeric_limits<int16_t>::max() - room);
  if (call.narrow && largest <= kCoarsestNarrowGrid * steps) {
    sweep_on_grid<int16_t>(call, largest / steps);
  } else {
    sweep_on_grid<int32_t>(call, largest * 0x1p-30F);
  }
  return true;
}

}  // namespace
}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bndbm::ops::cpu {

HWY_EXPORT(gibbs);

bool run_gibbs(const GibbsCall& call) { return HWY_DYNAMIC_DISPATCH(gibbs)(call); }

}  // namespace bndbm::ops::cpu
#endif
