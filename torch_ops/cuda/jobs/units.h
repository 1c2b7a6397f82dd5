// Draws and log-normalizers of one layer, of Bernoulli units or softmax groups.
#pragma once

#include "torch_ops/cuda/jobs/strip.h"

namespace bndbm::ops::cuda {

/// Group g has the units from `starts[g]` up to `starts[g + 1]`. Without starts, each is alone.
struct Groups {
  const int* starts = nullptr;
  int count = 0;
};

/// The units of one group. In a group of one, the state with no unit on counts too.
struct Group {
  BNDBM_DEVICE Group(const Groups& groups, int number)
      : first(groups.starts == nullptr ? number : groups.starts[number]),
        end(groups.starts == nullptr ? number + 1 : groups.starts[number + 1]) {}

  [[nodiscard]] BNDBM_DEVICE bool is_lone() const { return end == first + 1; }

  template <typename Signal>
  [[nodiscard]] BNDBM_DEVICE float log_normalizer(const Signal& signal) const {
    if (is_lone()) {
      return element::softplus(signal(first));
    }
    const float top = highest(signal);
    return top + logf(total([&](int unit) { return expf(signal(unit) - top); }));
  }

  template <typename Signal>
  [[nodiscard]] BNDBM_DEVICE float highest(const Signal& signal) const {
    float top = signal(first);
    for (int unit = first + 1; unit < end; ++unit) {
      top = fmaxf(top, signal(unit));
    }
    return top;
  }

  template <typename Weight>
  [[nodiscard]] BNDBM_DEVICE float total(const Weight& weight) const {
    float result = 0;
    for (int unit = first; unit < end; ++unit) {
      result += weight(unit);
    }
    return result;
  }

  /// The unit that a `uniform` number turns on, or -1. A lone unit's weight is its probability.
  template <typename Weight>
  [[nodiscard]] BNDBM_DEVICE int pick(float uniform, const Weight& weight) const {
    if (is_lone()) {
      return uniform < weight(first) ? first : -1;
    }
    const auto known = [&](int unit) { return fmaxf(weight(unit), 0.0F); };
    const float mark = uniform * total(known);
    int picked = -1;
    float before = 0;
    for (int unit = first; unit < end && before <= mark; ++unit) {
      const float own = known(unit);
      picked = own > 0 ? unit : picked;
      before += own;
    }
    return picked;
  }

  int first;
  int end;
};

/// `ops::draw`, `ops::sigmoid_draw` and `ops::group_draw`.
struct Draw {
  static constexpr int kThreads = kChunk;
  [[nodiscard]] int64_t blocks() const {
    return pieces(int64_t{input.rows} * groups.count, kChunk);
  }
  static size_t shared_bytes() { return 0; }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    each_in_chunk(block, block.index, int64_t{input.rows} * groups.count, [&](int64_t item) {
      const int64_t row = item / groups.count;
      const Group group(groups, static_cast<int>(item - row * groups.count));
      const float uniform = element::uniform(element::row_key(seed, first_row + row), group.first);
      const int picked = group.pick(uniform, [&](int unit) {
        return is_signal ? element::sigmoid(input(row, unit)) : input(row, unit);
      });
      for (int unit = group.first; unit < group.end; ++unit) {
        states[row * input.columns + unit] = unit == picked ? 1 : 0;
      }
    });
  }

  Matrix input;
  bool is_signal;  ///< Only for lone units.
  Groups groups;
  int64_t seed;
  int64_t first_row;
  float* states;
};

/// `ops::uniform`.
struct Uniform {
  static constexpr int kThreads = kChunk;
  [[nodiscard]] int64_t blocks() const { return pieces(size, kChunk); }
  static size_t shared_bytes() { return 0; }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    each_in_chunk(block, block.index, size, [&](int64_t item) {
      numbers[item] =
          element::uniform(element::row_key(seed, first_row + item / units), item % units);
    });
  }

  int64_t size;
  int64_t units;
  int64_t seed;
  int64_t first_row;
  float* numbers;
};

/// `ops::softplus_sum` and, with a place for the means, `ops::group_softmax`.
struct LogNormalizers {
  static constexpr int kThreads = 512;
  [[nodiscard]] int64_t blocks() const { return pieces(signal.rows, kStrip); }
  static size_t shared_bytes() { return strip_bytes<double>(kThreads); }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    Strip<Block, double> strip(block, block.index, signal.rows);
    strip.add(groups.count, !signal.is_row_major(), [&](int row, int number) {
      const Group group(groups, number);
      const auto own = [&](int unit) { return signal(row, unit); };
      if (means != nullptr) {
        write_means(group, own, means + int64_t{row} * signal.columns);
      }
      return static_cast<double>(group.log_normalizer(own));
    });
    strip.each([&](int row, double total) { sums[row] = total; });
  }

  template <typename Signal>
  BNDBM_DEVICE static void write_means(const Group& group, const Signal& signal, float* row) {
    if (group.is_lone()) {
      row[group.first] = element::sigmoid(signal(group.first));
      return;
    }
    const float top = group.highest(signal);
    const auto odds = [&](int unit) { return expf(signal(unit) - top); };
    const float total = group.total(odds);
    for (int unit = group.first; unit < group.end; ++unit) {
      row[unit] = odds(unit) / total;
    }
  }

  Matrix signal;
  Groups groups;
  double* sums;
  float* means;
};

/// `ops::note_strays_`.
struct NoteStrays {
  static constexpr int kThreads = kChunk;
  [[nodiscard]] int64_t blocks() const { return pieces(int64_t{rows.rows} * groups.count, kChunk); }
  static size_t shared_bytes() { return 0; }

  template <typename Block>
  BNDBM_DEVICE void run(Block& block) const {
    each_in_chunk(block, block.index, int64_t{rows.rows} * groups.count, [&](int64_t item) {
      const int64_t row = item / groups.count;
      const Group group(groups, static_cast<int>(item - row * groups.count));
      const int64_t first_cell = (first_row + row) * rows.columns;
      bool is_gap = true;
      for (int unit = group.first; unit < group.end; ++unit) {
        const float value = rows(row, unit);
        is_gap &= std::isnan(value);
        if (std::isnan(value) ? !gaps : value < least || value > most) {
          block.lower(note, first_cell + unit);
        }
      }
      const float total = group.total([&](int unit) { return rows(row, unit); });
      if (!group.is_lone() && !is_gap && !(fabsf(total - 1) < element::kRoundingOfAGroup)) {
        block.lower(note, first_cell + group.first);
      }
    });
  }

  Matrix rows;
  Groups groups;
  float least;
  float most;
  bool gaps;
  int64_t first_row;
  int64_t* note;
};

}  // namespace bndbm::ops::cuda
