// Mean-field passes with integer products. A layer keeps its signals as floats, and its neighbours
// send only how far they have moved. So a row needs ever fewer bits as it settles.
#include <cmath>
#include <numeric>

#include "torch_ops/cpu/course.h"
#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/narrow_mean_field.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/rounded_moves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

constexpr bool kHasBytes = !std::is_same_v<Coarsest, InShorts>;

// One direction of a weight matrix.
struct Way {
  Way(const float* floats, int64_t depth, int64_t columns, Workspace& workspace)
      : floats(floats), fine(floats, depth, columns, workspace) {
    if (kHasBytes) {
      coarse = {floats, depth, columns, workspace};
    }
  }

  const float* floats;  // As in `Panels`.
  RoundedWeights<InShorts> fine;
  RoundedWeights<Coarsest> coarse;
};

struct Ways {
  Panels panels;
  Way up;
  Way down;
};

Ways copy_as_ways(Input weight, Workspace& workspace) {
  const Panels panels = copy_as_panels(weight, workspace);
  return {panels,
          {panels.up, weight.rows, weight.columns, workspace},
          {panels.down, weight.columns, weight.rows, workspace}};
}

// One thread's passes, for one block of rows after another.
class Passes {
 public:
  /// With a `most_growth`, the rows are guarded.
  Passes(const MeanFieldCall& call, const std::vector<Ways>& ways, std::optional<float> most_growth)
      : call_(call),
        ways_(ways),
        guarded_(most_growth.has_value()),
        most_growth_(most_growth.value_or(0)),
        widest_(std::ranges::max(call.values, {}, &Output::columns).columns),
        moves_(take_matrix<float>(workspace_, kBlockRows, widest_)),
        squares_(workspace_.take<float>(divide_up(widest_, kStretch))),
        fine_(widest_, workspace_),
        coarse_(widest_, workspace_) {
    for (const Output& result : call.values) {
      layers_.push_back({result.columns, take_matrix<float>(workspace_, kBlockRows, result.columns),
                         take_matrix<float>(workspace_, kBlockRows, result.columns),
                         take_matrix<float>(workspace_, 1, result.columns)});
      units_ += result.columns;
    }
    for (const auto& [panels, up, down] : ways) {
      fine_step_ = std::max({fine_step_, up.fine.coarsest_step, down.fine.coarsest_step});
      coarse_step_ = std::max({coarse_step_, up.coarse.coarsest_step, down.coarse.coarsest_step});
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
      pass(call_.steps - 1 - step);
    }
    for (int64_t row = 0; row < rows; ++row) {
      for (size_t index = 0; index < layers_.size(); ++index) {
        const Layer& layer = layers_[index];
        std::copy_n(layer.values.row(row), layer.units, call_.values[index].row(top + row));
      }
      if (guarded_ && !courses_[row].is_trusted()) {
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
    courses_[row].note_pass(std::sqrt(squares));
    return passes_left == 0 || (guarded_ ? courses_[row].is_settled(most_growth_, passes_left) ||
                                               !courses_[row].is_trusted()
                                         : squares < 0x1p-18F * static_cast<float>(units_));
  }

  void pass(int64_t passes_left) {
    float squares[kBlockRows] = {};
    for (size_t layer = 0; layer < layers_.size(); ++layer) {
      const bool is_top = layer == ways_.size();
      exact_rows_.clear();
      fine_.clear();
      coarse_.clear();
      int64_t place = 0;
      for (const int64_t row : moving_) {
        const float own = update(layers_[layer], row);
        squares[row] += own;
        if (!is_top || !ends(row, squares[row], passes_left)) {
          moving_[place++] = row;
          keep_moves(row, layers_[layer].units, std::sqrt(own), passes_left);
        }
      }
      moving_.resize(place);
      if (!is_top) {
        send(ways_[layer].up, layers_[layer + 1].signals);
      }
      if (layer > 0 && passes_left > 0) {
        send(ways_[layer - 1].down, layers_[layer - 1].signals);
      }
    }
  }

  // Sets a row's values from its signals. Their moves go to the first free row of `moves_`, and the
  // sums of their squares to `squares_`. Returns the sum of those.
  HWY_NOINLINE float update(const Layer& layer, int64_t row) const {
    const int64_t units = layer.units;
    const float* signals = layer.signals.row(row);
    float* values = layer.values.row(row);
    float* moves = moves_.row(std::ssize(exact_rows_));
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
      total += squares_[first / kStretch] = sum(squares);
    }
    return total;
  }

  // Keeps the moves of that update, which have this `length`, in as few bits as will do.
  void keep_moves(int64_t row, int64_t units, float length, int64_t passes_left) {
    constexpr float kMostUnguardedError = 0.008F;
    constexpr float kFloatsOverShorts = 32;
    const std::span<const float> moves(moves_.row(std::ssize(exact_rows_)), units);
    Course& course = courses_[row];
    const float coarse_error = length * coarse_step_;
    const float fine_error = length * fine_step_;
    if (kHasBytes && (guarded_ ? course.can_bear(coarse_error, passes_left)
                               : coarse_error <= kMostUnguardedError)) {
      coarse_.add(row, moves, squares_);
      course.note_error(coarse_error);
    } else if (!guarded_ || course.can_bear(fine_error, passes_left)) {
      fine_.add(row, moves, squares_);
      course.note_error(fine_error);
    } else {
      exact_rows_.push_back(row);
      // Even floats round, and here in another order than in the exact kernel.
      course.note_error(fine_error / kFloatsOverShorts);
    }
  }

  // Adds what each row of `moves` sends to that row of `signals` which `rows` names.
  static void send_exactly(Input moves, const Way& way, Output signals, const int64_t* rows) {
    const int64_t depth = way.fine.depth;
    for_each_panel(way.fine.columns, [&](int64_t left, int64_t width) HWY_ATTR {
      const Term term{moves.data, moves.columns, 1, way.floats + left * depth, width, depth};
      multiply({&term, 1}, 0, moves.rows, width,
               [=](int64_t place, int64_t offset, Floats sent)
                   HWY_ATTR { add_to(signals.row(rows[place]) + left + offset, sent); });
    });
  }

  void send(const Way& way, Output signals) const {
    send_exactly({moves_.data, std::ssize(exact_rows_), moves_.columns}, way, signals,
                 exact_rows_.data());
    fine_.send(way.fine, signals);
    coarse_.send(way.coarse, signals);
  }

  const MeanFieldCall& call_;
  const std::vector<Ways>& ways_;
  bool guarded_;
  float most_growth_;
  int64_t widest_;
  int64_t units_ = 0;
  float fine_step_ = 0;
  float coarse_step_ = 0;
  Workspace workspace_;
  std::vector<Layer> layers_;
  std::vector<Course> courses_;
  std::vector<int64_t> moving_;  // The rows of the block that have not settled.
  // The moves of the layer that was updated last. Each row keeps them in one of three forms.
  std::vector<int64_t> exact_rows_;
  Output moves_;
  float* squares_;
  RoundedMoves<InShorts> fine_;
  RoundedMoves<Coarsest> coarse_;
};

void narrow_mean_field(const MeanFieldCall& call, bool guarded) {
  const auto most_growth = guarded ? std::optional(most_growth_of(call.weights)) : std::nullopt;
  if (most_growth > Course::kMostGuardedGrowth) {
    run_mean_field(call);
    return;
  }
  const auto work = [&](const std::vector<Ways>& ways, Pieces& pieces) HWY_ATTR {
    Passes passes(call, ways, most_growth);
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
