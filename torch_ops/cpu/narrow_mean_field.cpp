// Mean-field passes with 16-bit products. A layer keeps its signals as floats, and its neighbours
// send only how far they have moved. So the rounding shrinks with the moves, as a row settles.
#include <cmath>
#include <numeric>

#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/narrow_mean_field.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/mean_field-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

// Each stretch of so many moves, and of the weights that they meet, is scaled to a length. By
// Cauchy and Schwarz their product then fits 32 bits, with room for the rounding.
constexpr int64_t kStretch = 256;
constexpr float kLengthOfMoves = 32700;
constexpr float kLengthOfWeights = 65000;
constexpr float kLeastSquare = 1e-24F;

// A product of pairs takes a register of its own before it is added, so these tiles are narrower
// than those of floats.
constexpr int kPairRows = kLanes == 16 ? 8 : 5;
constexpr int kPairVectors = 2;
constexpr int64_t kPairWidth = kPairVectors * kLanes;

// One direction of a weight matrix.
struct Way {
  int64_t depth;
  int64_t columns;
  const float* floats;  // As in `Panels`.
  Pair* pairs;          // In panels of `kPairWidth`.
  Output steps;         // Of each stretch and column.
  float coarsest_step = 0;

  [[nodiscard]] Pair* pairs_at(int64_t row, int64_t column) const {
    return pairs + (column / kPairWidth * divide_up(depth, 2) + row / 2) * kPairWidth +
           column % kPairWidth;
  }
};

// Rounds one vector of columns, and returns their steps.
HWY_INLINE Floats round_stretch(Input from, Pair* to) {
  Floats squares = all(kLeastSquare);
  Floats largest = all(0);
  for (int64_t row = 0; row < from.rows; ++row) {
    const Floats weights = hn::Load(kFloats, from.row(row));
    squares = hn::MulAdd(weights, weights, squares);
    largest = hn::Max(largest, hn::Abs(weights));
  }
  const Floats steps = hn::Max(hn::Mul(hn::Sqrt(squares), all(1 / kLengthOfWeights)),
                               hn::Mul(largest, all(1.0F / (INT16_MAX - 1))));
  const Floats scale = hn::Div(all(1), steps);
  const auto rounded = [&](int64_t row) HWY_ATTR {
    return row < from.rows ? hn::NearestInt(hn::Mul(hn::Load(kFloats, from.row(row)), scale))
                           : hn::Zero(kInts);
  };
  for (int64_t row = 0; row < from.rows; row += 2, to += kPairWidth) {
    hn::Store(hn::Or(hn::And(rounded(row), hn::Set(kInts, UINT16_MAX)),
                     hn::ShiftLeft<16>(rounded(row + 1))),
              kInts, to);
  }
  return keep_nan(squares, steps);
}

Way rounded_way(const float* floats, int64_t depth, int64_t columns, Workspace& workspace) {
  const int64_t stride = padded<float>(columns);
  const int64_t stretches = divide_up(depth, kStretch);
  Way way{depth,
          columns,
          floats,
          workspace.take<Pair>(divide_up(depth, 2) * (stride + kLanes)),
          {workspace.take<float>(stretches * stride), stretches, stride}};
  for_each_panel_in_parallel(columns, depth, [&](int64_t left, int64_t width) HWY_ATTR {
    for (int64_t first = 0; first < depth; first += kStretch) {
      for (int64_t offset = 0; offset < width; offset += kLanes) {
        const Input from{floats + left * depth + first * width + offset,
                         std::min(kStretch, depth - first), width};
        hn::Store(round_stretch(from, way.pairs_at(first, left + offset)), kFloats,
                  way.steps.row(first / kStretch) + left + offset);
      }
    }
  });
  for (int64_t stretch = 0; stretch < stretches; ++stretch) {
    const float* steps = way.steps.row(stretch);
    way.coarsest_step = std::max(way.coarsest_step, *std::max_element(steps, steps + columns));
  }
  return way;
}

struct Ways {
  Panels panels;
  Way up;
  Way down;
};

Ways copy_as_ways(Input weight, Workspace& workspace) {
  const Panels panels = copy_as_panels(weight, workspace);
  return {panels, rounded_way(panels.up, weight.rows, weight.columns, workspace),
          rounded_way(panels.down, weight.columns, weight.rows, workspace)};
}

// What a row's moves tell: whether it has settled, and how much its passes may have magnified the
// rounding.
class Course {
 public:
  /// `length` is that of the moves of all layers in a pass.
  void note(float length) {
    constexpr float kNegligibleMove = 1e-4F;
    // The first pass is exact, so the second's moves are the longest to be rounded.
    if (++passes_ == 2) {
      doubt_ = length;
    }
    // Errors grow where moves do. But a move that grows can hide behind others that die down, so
    // every pass counts that fails to halve them.
    growth_ = std::max(2 * length / (last_ + kNegligibleMove), 1.0F);
    doubt_ *= growth_;
    last_ = length;
  }

  /// Whether so many more passes would add little, even if each moved half as far again.
  [[nodiscard]] bool is_settled(int64_t passes_left) const {
    constexpr float kMostLeftOut = 0.008F;
    constexpr float kGrowth = 1.5F;
    const float grown = std::pow(kGrowth, static_cast<float>(passes_left));
    return growth_ == 1 && last_ * (grown - 1) * kGrowth / (kGrowth - 1) < kMostLeftOut;
  }

  [[nodiscard]] bool is_trusted(float step) const {
    // Three times this lets errors beyond 0.01 through in models with large random weights.
    constexpr float kMostDoubt = 0.0015F;
    return doubt_ * step <= kMostDoubt;
  }

 private:
  int64_t passes_ = 0;
  float last_ = 0;
  float growth_ = 0;
  float doubt_ = 0;
};

// One thread's passes, for one block of rows after another.
class Passes {
 public:
  Passes(const MeanFieldCall& call, const std::vector<Ways>& ways, bool guarded)
      : call_(call), ways_(ways), guarded_(guarded) {
    int64_t widest = 0;
    for (const Output& result : call.values) {
      layers_.push_back({result.columns, take_matrix<float>(workspace_, kBlockRows, result.columns),
                         take_matrix<float>(workspace_, kBlockRows, result.columns),
                         take_matrix<float>(workspace_, 1, result.columns)});
      widest = std::max(widest, result.columns);
      units_ += result.columns;
    }
    moves_ = take_matrix<float>(workspace_, kBlockRows, widest);
    rounded_ = take_matrix<int16_t>(workspace_, kBlockRows, widest + 1);
    steps_ = take_matrix<float>(workspace_, kBlockRows, divide_up(widest, kStretch));
    for (const Ways& both : ways) {
      coarsest_step_ = std::max({coarsest_step_, both.up.coarsest_step, both.down.coarsest_step});
    }
    // The starts are the same in every row, and so is what they send.
    for (size_t layer = 0; layer < layers_.size(); ++layer) {
      const Output start = layers_[layer].start;
      std::fill_n(start.data, start.columns, 0.0F);
      if (layer > 0) {
        std::copy_n(call.biases[layer - 1], layers_[layer].units, start.data);
      }
    }
    for (size_t layer = 1; layer < layers_.size(); ++layer) {
      const Input starts{call.starts[layer - 1], 1, layers_[layer].units};
      const int64_t row = 0;
      send_exactly(starts, ways[layer - 1].down, layers_[layer - 1].start, &row);
      if (layer < ways.size()) {
        send_exactly(starts, ways[layer].up, layers_[layer + 1].start, &row);
      }
    }
  }

  /// Adds the numbers of the rows whose results are not to be trusted to `doubtful`.
  void run(int64_t top, int64_t rows, std::vector<int64_t>& doubtful) {
    start(top, rows);
    for (int64_t step = 0; step < call_.steps && !moving_.empty(); ++step) {
      pass(call_.steps - 1 - step, /*exactly=*/guarded_ && step == 0);
    }
    for (int64_t row = 0; row < rows; ++row) {
      for (size_t index = 0; index < layers_.size(); ++index) {
        const Layer& layer = layers_[index];
        std::copy_n(layer.values.row(row), layer.units, call_.values[index].row(top + row));
      }
      if (guarded_ && !courses_[row].is_trusted(coarsest_step_)) {
        doubtful.push_back(top + row);
      }
    }
  }

 private:
  struct Layer {
    int64_t units;
    Output signals;
    Output values;
    Output start;  // The signal before the first pass, but for the lowest layer's input.
  };

  void start(int64_t top, int64_t rows) {
    moving_.resize(rows);
    std::iota(moving_.begin(), moving_.end(), 0);
    courses_.assign(rows, {});
    for (size_t index = 0; index < layers_.size(); ++index) {
      const Layer layer = layers_[index];
      for (int64_t row = 0; row < rows; ++row) {
        const float* given = index == 0 ? call_.signal.row(top + row) : call_.starts[index - 1];
        for (int64_t unit = 0; unit < layer.units; unit += kLanes) {
          const Floats some = load(given + unit, layer.units - unit);
          const Floats signal = hn::Load(kFloats, layer.start.data + unit);
          hn::Store(index == 0 ? hn::Add(signal, some) : signal, kFloats,
                    layer.signals.row(row) + unit);
          hn::Store(index == 0 ? all(0) : some, kFloats, layer.values.row(row) + unit);
        }
      }
    }
  }

  // Without a guard, a row ends when the root mean square of its moves is below 1/512. With one,
  // it also ends once it is doubtful.
  bool ends(int64_t row, float squares, int64_t passes_left) {
    courses_[row].note(std::sqrt(squares));
    return passes_left == 0 || (guarded_ ? courses_[row].is_settled(passes_left) ||
                                               !courses_[row].is_trusted(coarsest_step_)
                                         : squares < 0x1p-18F * static_cast<float>(units_));
  }

  void pass(int64_t passes_left, bool exactly) {
    float squares[kBlockRows] = {};
    for (size_t layer = 0; layer < layers_.size(); ++layer) {
      const bool is_top = layer == ways_.size();
      int64_t place = 0;
      for (const int64_t row : moving_) {
        squares[row] += update(layers_[layer], row, place, exactly);
        if (!is_top || !ends(row, squares[row], passes_left)) {
          moving_[place++] = row;
        }
      }
      moving_.resize(place);
      if (!is_top) {
        send(ways_[layer].up, layers_[layer + 1].signals, exactly);
      }
      if (layer > 0 && passes_left > 0) {
        send(ways_[layer - 1].down, layers_[layer - 1].signals, exactly);
      }
    }
  }

  // Sets a row's values from its signals, and keeps their moves at a `place`. Returns the sum of
  // their squares.
  HWY_NOINLINE float update(const Layer& layer, int64_t row, int64_t place, bool exactly) const {
    const int64_t units = layer.units;
    const float* signals = layer.signals.row(row);
    float* values = layer.values.row(row);
    float* moves = moves_.row(exactly ? place : 0);
    int16_t* rounded = rounded_.row(place);
    float* steps = steps_.row(place);
    float total = 0;
    for (int64_t first = 0; first < units; first += kStretch) {
      const int64_t end = std::min(first + kStretch, units);
      Floats squares = all(kLeastSquare);
      for (int64_t unit = first; unit < end; unit += kLanes) {
        const Floats value = sigmoid(hn::Load(kFloats, signals + unit));
        Floats move = hn::Sub(value, hn::Load(kFloats, values + unit));
        if (HWY_UNLIKELY(end - unit < kLanes)) {
          move = hn::IfThenElseZero(hn::FirstN(kFloats, end - unit), move);
        }
        hn::Store(value, kFloats, values + unit);
        hn::Store(move, kFloats, moves + unit);
        squares = hn::MulAdd(move, move, squares);
      }
      total += steps[first / kStretch] = sum(squares);
    }
    for (int64_t first = 0; first < units && !exactly; first += kStretch, ++steps) {
      *steps = std::sqrt(*steps) / kLengthOfMoves;
      const Floats scale = all(1 / *steps);
      for (int64_t unit = first; unit < std::min(first + kStretch, units); unit += kLanes) {
        store_rounded(hn::Mul(hn::Load(kFloats, moves + unit), scale), rounded + unit);
      }
    }
    return total;
  }

  // Adds what each row of `moves` sends to that row of `signals` which `rows` names.
  static void send_exactly(Input moves, const Way& way, Output signals, const int64_t* rows) {
    for_each_panel(way.columns, [&](int64_t left, int64_t width) HWY_ATTR {
      const Term term{moves.data, moves.columns, 1, way.floats + left * way.depth,
                      width,      way.depth};
      multiply({&term, 1}, 0, moves.rows, width,
               [=](int64_t place, int64_t offset, Floats sent)
                   HWY_ATTR { add_to(signals.row(rows[place]) + left + offset, sent); });
    });
  }

  void send(const Way& way, Output signals, bool exactly) const {
    if (exactly) {
      send_exactly({moves_.data, std::ssize(moving_), moves_.columns}, way, signals,
                   moving_.data());
      return;
    }
    for (int64_t first = 0; first < way.depth; first += kStretch) {
      for (int64_t left = 0; left < way.columns; left += kPairWidth) {
        with_constant<kPairVectors>(
            divide_up(way.columns - left, kLanes),
            [&](auto vectors) HWY_ATTR { send_panel<vectors>(way, first, left, signals); });
      }
    }
  }

  template <int kVectors>
  void send_panel(const Way& way, int64_t first, int64_t left, Output signals) const {
    const TermOf<Pair> term{reinterpret_cast<const Pair*>(rounded_.data + first),
                            rounded_.columns / 2,
                            1,
                            way.pairs_at(first, left),
                            kPairWidth,
                            divide_up(std::min(kStretch, way.depth - first), 2)};
    const Input of_rows{steps_.data + first / kStretch, steps_.rows, steps_.columns};
    const float* of_columns = way.steps.row(first / kStretch) + left;
    const auto finish = [=, rows = moving_.data()](int64_t place, int64_t offset,
                                                   Ints sent) HWY_ATTR {
      const Floats step = hn::Mul(all(*of_rows.row(place)), hn::Load(kFloats, of_columns + offset));
      float* signal = signals.row(rows[place]) + left + offset;
      hn::Store(hn::MulAdd(hn::ConvertTo(kFloats, sent), step, hn::Load(kFloats, signal)), kFloats,
                signal);
    };
    for (int64_t top = 0; top < std::ssize(moving_); top += kPairRows) {
      with_constant<kPairRows>(std::ssize(moving_) - top, [&](auto rows) HWY_ATTR {
        multiply_tile<rows, kVectors>(std::span(&term, 1), top, finish);
      });
    }
  }

  const MeanFieldCall& call_;
  const std::vector<Ways>& ways_;
  bool guarded_;
  float coarsest_step_ = 0;
  int64_t units_ = 0;
  Workspace workspace_;
  std::vector<Layer> layers_;
  std::vector<Course> courses_;
  std::vector<int64_t> moving_;  // The rows of the block that have not settled.
  // The moves of the layer that was updated last: as they are, or rounded to their `steps_`.
  Output moves_{};
  MatrixOf<int16_t> rounded_{};
  Output steps_{};
};

void narrow_mean_field(const MeanFieldCall& call, bool guarded) {
  const auto work = [&](const std::vector<Ways>& ways, Pieces& pieces) HWY_ATTR {
    Passes passes(call, ways, guarded);
    std::vector<Panels> panels(ways.size());
    std::ranges::transform(ways, panels.begin(), &Ways::panels);
    std::vector<int64_t> doubtful;
    for (bool goes_on = true; goes_on;) {
      for (int64_t top = pieces.begin; top < pieces.end; top += kBlockRows) {
        passes.run(top, std::min(kBlockRows, pieces.end - top), doubtful);
      }
      goes_on = pieces.next();
      if (std::ssize(doubtful) >= (goes_on ? kBlockRows / 2 : 1)) {
        mean_field_block(call, panels, doubtful);
        doubtful.clear();
      }
    }
  };
  const int64_t rows = call.signal.rows;
  share_with_copies(call.weights, copy_as_ways, rows, even_piece(rows, kBlockRows), work);
}

}  // namespace
}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bndbm::ops::cpu {

HWY_EXPORT(narrow_mean_field);

void run_narrow_mean_field(const MeanFieldCall& call, bool guarded) {
  HWY_DYNAMIC_DISPATCH(narrow_mean_field)(call, guarded);
}

}  // namespace bndbm::ops::cpu
#endif
