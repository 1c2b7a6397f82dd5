// Gibbs sweeps. Few units flip between sweeps, so each chain keeps its signals and adds or
// subtracts only the weight rows of the units that did. Weights are rounded to one integer grid:
// the sums are then exact, and the chains sample the rounded model with no drift.
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>

#include "torch_ops/cpu/places.h"
#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/gibbs.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/byte_weights-inl.h"
#include "torch_ops/cpu/group_states-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kBlockChains = 64;
// The coarsest grid that narrow weights may use. Rounding moves a weight by half of it at most.
constexpr float kCoarsestNarrowGrid = 1.0F / 128;
// Bytes must reach so many times the root mean square, so that few weights lie beyond.
constexpr float kSpreadsInAByte = 5;
// Fewer weights are so near in the cache that bytes gain nothing.
constexpr int64_t kFewestWeightsForBytes = 1 << 15;
// States are kept as bits.
constexpr int64_t kWordBits = 64;

// Appends the numbers of the set bits. Up to 8 entries past the end are overwritten.
HWY_INLINE void append_units(uint64_t bits, int32_t first_unit, int32_t* list, int64_t& count) {
  const hn::CappedTag<int32_t, 8> ints;
  const hn::Rebind<uint8_t, decltype(ints)> bytes;
  auto first = hn::Set(ints, first_unit);
#pragma GCC unroll 8
  for (int byte = 0; byte < 8; ++byte, bits >>= 8) {
    const auto some = static_cast<uint8_t>(bits);
    for (size_t i = 0; i < 8; i += hn::MaxLanes(ints)) {
      hn::StoreU(hn::Add(hn::PromoteTo(ints, hn::LoadU(bytes, &kPlaces[some][i])), first), ints,
                 list + count + i);
    }
    count += std::popcount(some);
    first = hn::Add(first, hn::Set(ints, 8));
  }
}

// The bits of the units from `first`. `is_on` takes a vector's first unit, and the units available.
template <typename IsOn>
HWY_INLINE uint64_t word_of(int64_t first, int64_t units, const IsOn& is_on) {
  const int64_t bits = std::min(kWordBits, units - first);
  uint64_t word = 0;
  if (bits == kWordBits) {
    // Two at a time, since each is a long chain of dependencies.
    for (int64_t bit = 0; bit < kWordBits; bit += 2 * kLanes) {
      const Flags lower = is_on(first + bit, kLanes);
      const Flags upper = is_on(first + bit + kLanes, kLanes);
      word |= uint64_t{bits_of(lower) | bits_of(upper) << kLanes} << bit;
    }
    return word;
  }
  for (int64_t bit = 0; bit < bits; bit += kLanes) {
    word |= uint64_t{bits_of(is_on(first + bit, bits - bit))} << bit;
  }
  return word & ((uint64_t{1} << bits) - 1);
}

// Such an `is_on` for a given row, which notes values that are neither 0 nor 1.
HWY_INLINE auto ones_in(Input states, int64_t row, Flags& grey) {
  return [states, row, &grey](int64_t unit, int64_t available) HWY_ATTR {
    const Floats given = load(states, states.row(row) + unit, available);
    grey = hn::Or(grey, is_grey(given));
    return hn::Eq(given, all(1));
  };
}

template <typename Int>
MatrixOf<Int> zero_signals(Workspace& workspace, int64_t rows, int64_t units) {
  const auto signals =
      take_matrix<Int>(workspace, rows, divide_up(units, kSignalStretch) * kSignalStretch);
  std::fill(signals.row(0), signals.row(rows), 0);
  return signals;
}

// A block of chains that one thread takes through all sweeps.
template <typename Weights>
class Chains {
 public:
  using Int = typename Weights::Int;

  Chains(const GibbsCall& call, const std::vector<Weights>& weights, float grid, int64_t top,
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
      const int64_t words = divide_up(states.columns, kWordBits);
      const Layer layer{states.columns,
                        zero_signals<Int>(workspace_, rows, states.columns),
                        {workspace_.take<uint64_t>(count * words), count, words}};
      std::fill_n(layer.states.data, count * words, 0);
      layers_.push_back(layer);
      widest = std::max(widest, states.columns);
    }
    const int64_t stride = padded<int32_t>(widest + 8);
    lists_ = {workspace_.take<int32_t>(2 * count * stride), 2 * count, stride};
  }

  /// Returns false unless the states are binary.
  bool run() {
    for (size_t layer = 1; layer < layers_.size(); layer += 2) {
      if (!read_states(layer)) {
        return false;
      }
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
    return true;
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
      const uint64_t now = word_of(first, layer.units, is_on);
      append_units(now & ~*state, first, flips.on, flips.on_count);
      append_units(*state & ~now, first, flips.off, flips.off_count);
      *state = now;
    }
    flips_[chain] = flips;
  }

  // Returns whether they are binary.
  HWY_FLATTEN bool read_states(size_t index) {
    Flags grey = hn::FirstN(kFloats, 0);
    for (int64_t chain = 0; chain < count_; ++chain) {
      set_states(layers_[index], chain, ones_in(call_.states[index], top_ + chain, grey));
    }
    return hn::AllFalse(kFloats, grey);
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
    const std::span<const Flips> flips(flips_, count_);
    if (layer > 0) {
      weights_[layer - 1].send(/*upwards=*/false, flips, layers_[layer - 1].signals);
    }
    if (layer + 1 < layers_.size()) {
      weights_[layer].send(/*upwards=*/true, flips, layers_[layer + 1].signals);
    }
  }

  const GibbsCall& call_;
  const std::vector<Weights>& weights_;
  float grid_;
  int64_t top_;
  int64_t count_;
  Workspace workspace_;
  GroupStates<Int> groups_;
  std::vector<Layer> layers_;
  MatrixOf<int32_t> lists_{};
  Flips flips_[kBlockChains] = {};
};

// Returns whether the rows are binary.
template <typename Weights>
bool send_beside(const GibbsCall& call, const Weights& weights, float grid, int64_t top,
                 int64_t count) {
  using Int = typename Weights::Int;
  const int64_t units = call.signals_beside.columns;
  Workspace workspace;
  const auto lists = take_matrix<int32_t>(workspace, count, call.beside.columns + 8);
  const auto sums = zero_signals<Int>(workspace, count, units);
  Flips flips[kBlockChains] = {};
  Flags grey = hn::FirstN(kFloats, 0);
  for (int64_t row = 0; row < count; ++row) {
    flips[row].on = lists.row(row);
    for (int32_t first = 0; first < call.beside.columns; first += kWordBits) {
      const uint64_t bits =
          word_of(first, call.beside.columns, ones_in(call.beside, top + row, grey));
      append_units(bits, first, flips[row].on, flips[row].on_count);
    }
  }
  if (!hn::AllFalse(kFloats, grey)) {
    return false;
  }
  weights.send(/*upwards=*/true, {flips, static_cast<size_t>(count)}, sums);
  for (int64_t row = 0; row < count; ++row) {
    for_each_vector(units, [from = sums.row(row), bias = call.biases[1],
                            to = call.signals_beside.row(top + row),
                            grid](int64_t unit, int64_t available) HWY_ATTR {
      store(hn::MulAdd(widen(from + unit), all(grid), load(bias + unit, available)), to + unit,
            available);
    });
  }
  return true;
}

// `copy` makes weights on the grid of each of the `matrices`. Returns whether all rows are binary.
template <typename Matrix, typename Copy>
bool sweep_on_grid(const GibbsCall& call, float grid, const std::vector<Matrix>& matrices,
                   const Copy& copy) {
  const int64_t chains = call.states[0].rows;
  std::atomic<bool> binary = true;
  const auto work = [&](const auto& weights, Pieces& pieces) HWY_ATTR {
    do {
      bool fit = true;
      const int64_t end = pieces.end * call.beside.rows / chains;
      for (int64_t top = pieces.begin * call.beside.rows / chains; top < end && fit;
           top += kBlockChains) {
        fit = send_beside(call, weights[0], grid, top, std::min(kBlockChains, end - top));
      }
      if (!fit || !Chains(call, weights, grid, pieces.begin, pieces.end - pieces.begin).run()) {
        binary = false;
      }
    } while (binary && pieces.next());
  };
  share_with_copies(matrices, copy, chains, even_piece(chains, kBlockChains), work);
  return binary;
}

template <typename Int>
bool sweep_with_whole_weights(const GibbsCall& call, float grid) {
  return sweep_on_grid(call, grid, call.weights, [&](Input weight, Workspace& workspace) HWY_ATTR {
    return WholeWeights<Int>(weight, grid, workspace);
  });
}

// Each thread rounds the rows that it has updated, so that only bytes travel between the cores.
bool sweep_with_bytes(const GibbsCall& call, float grid) {
  Workspace workspace;
  std::vector<ByteRows> rounded;
  rounded.reserve(call.weights.size());
  for (const Input& weight : call.weights) {
    rounded.emplace_back(weight, grid, workspace);
  }
  return sweep_on_grid(call, grid, rounded, [](const ByteRows& rows, Workspace& own) HWY_ATTR {
    return ByteWeights(rows, own);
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
        largest = hn::Max(largest, hn::Abs(load(weight, weight.row(row) + column, available)));
      }
      total = hn::Add(total, largest);
    }
    store(total, above + column, available);
  }
}

struct Sizes {
  float largest_signal = 0x1p-20F;  // The largest sum of magnitudes over the weights of one unit.
  float largest_spread = 0;         // The largest root mean square of a matrix.
  float largest_weight = 0;
  int64_t count = 0;
};

Sizes sizes_of_weights(const GibbsCall& call) {
  Sizes sizes;
  std::vector<float> sums;
  for (const Input& states : call.states) {
    sums.resize(sums.size() + states.columns);
  }
  float* below = sums.data();
  for (const Input& weight : call.weights) {
    const int64_t count = weight.rows * weight.columns;
    const auto [squares, largest] = run_magnitudes(weight, below, below + weight.rows);
    sizes.largest_spread = std::max(
        sizes.largest_spread, static_cast<float>(std::sqrt(squares / static_cast<double>(count))));
    sizes.largest_weight = std::max(sizes.largest_weight, largest);
    sizes.count += count;
    if (below == sums.data() && !call.groups.empty()) {
      bound_by_groups(weight, call.groups, below + weight.rows);
    }
    below += weight.rows;
  }
  for (const float sum : sums) {
    if (sum > sizes.largest_signal || std::isnan(sum)) {
      sizes.largest_signal = sum;
    }
  }
  return sizes;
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
    if (has_nan(call.biases[layer], call.states[layer].columns)) {
      return false;
    }
  }
  // A look at the first row beside spares most grey data a second start.
  if ((call.held != nullptr && !is_binary(call.states[0])) ||
      (call.beside.rows > 0 && !is_binary({call.beside.data, 1, call.beside.columns}))) {
    return false;
  }
  const Sizes sizes = sizes_of_weights(call);
  const float largest = sizes.largest_signal;
  if (!std::isfinite(largest)) {
    return false;
  }
  // Rounding can add half a step for each weight of a unit, so that much room is left.
  const int64_t room = units / 2 + 8;
  const auto steps = static_cast<float>(std::numeric_limits<int16_t>::max() - room);
  const bool fits_bytes =
      kSpreadsInAByte * sizes.largest_spread <= kCoarsestNarrowGrid * ByteRows::kMostSteps;
  if (!call.narrow || largest > kCoarsestNarrowGrid * steps) {
    return sweep_with_whole_weights<int32_t>(call, largest * 0x1p-30F);
  }
  if (sizes.count < kFewestWeightsForBytes || !fits_bytes) {
    return sweep_with_whole_weights<int16_t>(call, largest / steps);
  }
  return sweep_with_bytes(
      call, std::min(std::max(sizes.largest_weight / ByteRows::kMostSteps, largest / steps),
                     kCoarsestNarrowGrid));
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
