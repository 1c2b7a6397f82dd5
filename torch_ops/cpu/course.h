// The guard of narrow features. A row that lies between two solutions can magnify an error a
// thousand times.
#pragma once

#include <cmath>

#include "torch_ops/cpu/vector_kernels.h"

namespace bndbm::ops::cpu {

/// How many times as far as the pass before a mean-field pass can move, with these weights between
/// the hidden layers.
float most_growth_of(const std::vector<Input>& weights);

/// What a row's moves tell: whether it has settled, and how much its passes may have magnified the
/// rounding. An `error` is the length of some moves times the step of the weights that they meet.
class Course {
 public:
  /// Beyond this, so many rows would have to be done again that nothing would be gained.
  static constexpr float kMostGuardedGrowth = 8;

  /// `length` is that of the moves of all layers in a pass.
  void note_pass(float length);

  void note_error(float error) { doubt_ = std::max(doubt_, error); }

  /// Whether the row would stay trusted with room to spare, if its passes went on as the last did.
  [[nodiscard]] bool can_bear(float error, int64_t passes_left) const;

  /// Whether so many more passes would add little, even if each grew its moves by `most_growth`.
  [[nodiscard]] bool is_settled(float most_growth, int64_t passes_left) const;

  [[nodiscard]] bool is_trusted() const;

 private:
  float last_ = INFINITY;
  float growth_ = 1;
  float doubt_ = 0;
};

}  // namespace bndbm::ops::cpu
