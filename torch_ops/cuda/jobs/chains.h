// Gibbs chains, plain or annealed. Each block takes one chain through all sweeps, with its states
// and signals in shared memory, and reads only the weight rows of the units that change.
#pragma once

#include "torch_ops/cuda/jobs/signals.h"
#include "torch_ops/cuda/jobs/units.h"

namespace bndbm::ops::cuda {

/// Copies of weights in which each unit above has its own in one row.
struct Transpose {
  static constexpr int kThreads = 256;
  static constexpr int kSide = 32;
  [[nodiscard]] BNDBM_HOST_DEVICE int64_t blocks_in(int part) const {
    return int64_t{pieces(from[part].rows, kSide)} * pieces(from[part].columns, kSide);
  }
  [[nodiscard]] int64_t blocks() const {
    return blocks_in_all(count, [&](int part) { return blocks_in(part); });
  }
  static size_t shared_bytes() { return room<float>(kSide * (kSide + 1)); }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    const Place place = place_of(block.index, [&](int part) { return blocks_in(part); });
    const Matrix& matrix = from[place.part];
    const int first_row = static_cast<int>(place.block) / pieces(matrix.columns, kSide) * kSide;
    const int first_column = static_cast<int>(place.block) % pieces(matrix.columns, kSide) * kSide;
    const int rows = lesser(matrix.rows - first_row, int{kSide});
    const int columns = lesser(matrix.columns - first_column, int{kSide});
    auto* square = block.template take<float>(kSide * (kSide + 1));
    block.each(rows * kSide, [&](int item) {
      if (item % kSide < columns) {
        square[item + item / kSide] = matrix(first_row + item / kSide, first_column + item % kSide);
      }
    });
    block.each(columns * kSide, [&](int item) {
      if (item % kSide < rows) {
        to[place.part][int64_t{first_column + item / kSide} * matrix.rows + first_row +
                       item % kSide] = square[item % kSide * (kSide + 1) + item / kSide];
      }
    });
  }

  int count;
  Matrix from[kMostLayers];
  float* to[kMostLayers];
};

/// `ops::gibbs`, `ops::group_gibbs` and `ops::anneal`.
struct Chains {
  struct Layer {
    int first;  ///< Its place in a block's states.
    Matrix start;
    Matrix up;    ///< Its weights to the layer above, a row for each of its units.
    Matrix down;  ///< And those to the layer below.
    const float* bias;
    const float* base;  ///< The signal at an inverse temperature of 0, for annealing.
    float* states;
    float* probabilities;
  };

  static constexpr int kThreads = 1024;
  /// Signals are added up anew after so many sweeps, so that rounding errors cannot build up.
  static constexpr int kSweepsOnOneSum = 32;

  [[nodiscard]] int64_t blocks() const { return layers[0].start.rows; }
  [[nodiscard]] size_t shared_bytes() const {
    return 2 * room<float>(all_units) + room<float>(scratch_size(kThreads, widest)) +
           room<Entry>(widest) + room<double>(betas == nullptr ? 0 : kThreads);
  }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const;

  int count;
  int all_units;
  int widest;
  Groups groups;     ///< Of the lowest layer, if it has starts.
  const bool* held;  ///< Its units that keep their states, [chains, units].
  int64_t first_sweep;
  int64_t sweeps;
  int64_t seed;
  int64_t first_row;
  const float* betas;  ///< For annealing, one more than there are sweeps.
  double* log_weights;
  Layer layers[kMostLayers];
};

template <typename Block>
class Chain {
 public:
  BNDBM_DEVICE Chain(const Chains& job, Block& block)
      : job_(job),
        block_(block),
        states_(block.template take<float>(job.all_units)),
        signals_(block.template take<float>(job.all_units)),
        scratch_(block.template take<float>(scratch_size(Block::kThreads, job.widest))),
        changes_(block.template take<Entry>(job.widest)),
        log_weights_(block.template take<double>(anneals() ? Block::kThreads : 0)) {}

  BNDBM_DEVICE void run() {
    block_.each(anneals() ? Block::kThreads : 0, [&](int thread) { log_weights_[thread] = 0; });
    for (int64_t sweep = 0; sweep < job_.sweeps; ++sweep) {
      const bool restarts = sweep % Chains::kSweepsOnOneSum == 0;
      if (restarts) {
        restart(sweep == 0);
      }
      const bool ends = sweep + 1 == job_.sweeps || (sweep + 1) % Chains::kSweepsOnOneSum == 0;
      // A round is the odd layers' sending their states, the even ones' draws, or the odd ones'.
      for (int round = restarts ? 0 : 1; round < 3; ++round) {
        for (int layer = (round + 1) % 2; layer < job_.count; layer += 2) {
          const int changed = round == 0 ? list_states(layer) : draw(layer, sweep);
          send(layer, round == 2 && ends ? 0 : changed);
        }
      }
    }
    finish();
  }

 private:
  [[nodiscard]] BNDBM_DEVICE bool anneals() const { return job_.betas != nullptr; }

  // The even layers are drawn before anything reads them, so they count as off.
  BNDBM_DEVICE void restart(bool is_first) {
    for (int index = 0; index < job_.count; ++index) {
      const Chains::Layer& layer = job_.layers[index];
      block_.each(layer.start.columns, [&](int unit) {
        float& state = states_[layer.first + unit];
        state = index % 2 == 0 ? 0 : is_first ? layer.start(block_.index, unit) : state;
        signals_[layer.first + unit] = layer.bias[unit];
      });
    }
  }

  BNDBM_DEVICE int list_states(int index) {
    const Chains::Layer& layer = job_.layers[index];
    return block_.list(
        layer.start.columns, [&](int unit) { return states_[layer.first + unit]; }, changes_);
  }

  BNDBM_DEVICE void send(int index, int changed) {
    for (int to = index == 0 ? 1 : index - 1; changed > 0 && to <= index + 1 && to < job_.count;
         to += 2) {
      float* signals = signals_ + job_.layers[to].first;
      add_rows(
          block_, to < index ? job_.layers[index].down : job_.layers[index].up, changed,
          [&](int number) { return changes_[number]; }, scratch_,
          [&](int unit, float sent) { signals[unit] += sent; });
    }
  }

  // A unit's signal in the sweep with this number, where -1 is the one before the first.
  [[nodiscard]] BNDBM_DEVICE float signal(const Chains::Layer& layer, int unit,
                                          int64_t sweep) const {
    const float full = signals_[layer.first + unit];
    return anneals() ? element::lerp(layer.base[unit], full, job_.betas[sweep + 1]) : full;
  }

  // Returns how many units have changed.
  BNDBM_DEVICE int draw(int index, int64_t sweep) {
    const Chains::Layer& layer = job_.layers[index];
    const element::Key key =
        element::row_key(element::sweep_seed(job_.seed, job_.first_sweep + sweep, index),
                         job_.first_row + block_.index);
    const bool has_groups = index == 0 && job_.groups.starts != nullptr;
    if (has_groups) {
      draw_groups(key, sweep);
    }
    const int64_t first_cell = block_.index * layer.start.columns;
    const auto change = [&](int unit) {
      const float before = states_[layer.first + unit];
      float state = 0;
      if (has_groups) {
        const bool is_held = job_.held != nullptr && job_.held[first_cell + unit];
        state = is_held ? layer.start(block_.index, unit) : scratch_[unit];
      } else {
        const float probability = element::sigmoid(signal(layer, unit, sweep));
        state = element::draw(probability, key, unit);
        if (layer.probabilities != nullptr && sweep + 1 == job_.sweeps) {
          layer.probabilities[first_cell + unit] = probability;
        }
        if (anneals()) {
          log_weights_[unit % Block::kThreads] += weight_of(index, unit, before, sweep);
        }
      }
      states_[layer.first + unit] = state;
      return state - before;
    };
    return block_.list(layer.start.columns, change, changes_);
  }

  // What a unit adds to the log-density as the temperature moves. Even layers are summed out.
  [[nodiscard]] BNDBM_DEVICE float weight_of(int index, int unit, float state,
                                             int64_t sweep) const {
    const Chains::Layer& layer = job_.layers[index];
    if (index % 2 == 1) {
      return state * (layer.bias[unit] - layer.base[unit]) *
             (job_.betas[sweep + 1] - job_.betas[sweep]);
    }
    return element::softplus(signal(layer, unit, sweep)) -
           element::softplus(signal(layer, unit, sweep - 1));
  }

  // Leaves the lowest layer's new states in the scratch.
  BNDBM_DEVICE void draw_groups(element::Key key, int64_t sweep) {
    block_.each(job_.groups.count, [&](int number) {
      const Group group(job_.groups, number);
      const auto now = [&](int unit) { return signal(job_.layers[0], unit, sweep); };
      if (anneals()) {
        log_weights_[number % Block::kThreads] +=
            group.log_normalizer(now) -
            group.log_normalizer([&](int unit) { return signal(job_.layers[0], unit, sweep - 1); });
      }
      const float top = group.highest(now);
      const int picked = group.pick(element::uniform(key, group.first), [&](int unit) {
        return group.is_lone() ? element::sigmoid(top) : expf(now(unit) - top);
      });
      for (int unit = group.first; unit < group.end; ++unit) {
        scratch_[unit] = unit == picked ? 1 : 0;
      }
    });
  }

  BNDBM_DEVICE void finish() {
    for (int index = 0; index < job_.count; ++index) {
      const Chains::Layer& layer = job_.layers[index];
      block_.each(layer.start.columns, [&](int unit) {
        layer.states[block_.index * layer.start.columns + unit] = states_[layer.first + unit];
      });
    }
    block_.each(anneals() ? 1 : 0, [&](int /*only*/) {
      double total = 0;
      for (int thread = 0; thread < Block::kThreads; ++thread) {
        total += log_weights_[thread];
      }
      job_.log_weights[block_.index] = total;
    });
  }

  const Chains& job_;
  Block& block_;
  float* states_;
  float* signals_;
  float* scratch_;
  Entry* changes_;
  double* log_weights_;
};

template <typename Block>
BNDBM_DEVICE void Chains::run(Block& block) const {
  Chain<Block>(*this, block).run();
}

}  // namespace bndbm::ops::cuda
