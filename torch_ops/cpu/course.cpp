#include "torch_ops/cpu/course.h"

#include <numeric>

namespace bndbm::ops::cpu {
namespace {

// Three times this lets errors beyond 0.01 through in models with large random weights.
constexpr float kMostDoubt = 0.0015F;

// Returns the square of the length that it had.
float normalize(std::vector<float>& vector) {
  const float square = std::transform_reduce(vector.begin(), vector.end(), vector.begin(), 1e-24F);
  const float scale = 1 / std::sqrt(square);
  std::ranges::for_each(vector, [scale](float& value) { value *= scale; });
  return square;
}

// By power iteration, from both sides at once.
float largest_singular_square(Input weight) {
  constexpr int kRounds = 8;
  const auto random = [](int64_t size) {
    std::vector<float> values(size);
    for (int64_t unit = 0; unit < size; ++unit) {
      values[unit] = element::uniform(element::row_key(0, size), unit) - 0.5F;
    }
    return values;
  };
  std::vector<float> below = random(weight.rows);
  std::vector<float> above = random(weight.columns);
  float square = 0;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<float> to_below(weight.rows);
    std::vector<float> to_above(weight.columns);
    run_margins({weight, below.data(), above.data(), to_below.data(), to_above.data()});
    square = std::max(normalize(to_below), normalize(to_above));
    below = std::move(to_below);
    above = std::move(to_above);
  }
  return square;
}

}  // namespace

// A move goes up and comes down again, each time through a sigmoid whose slope is 1/4 at most.
float most_growth_of(const std::vector<Input>& weights) {
  float squares = 0;
  for (const Input& weight : weights) {
    squares += largest_singular_square(weight);
  }
  return squares / 16;
}

void Course::note_pass(float length) {
  constexpr float kNegligibleMove = 1e-4F;
  // Errors grow where moves do. But a move that grows can hide behind others that die down, so
  // every pass counts that fails to halve them.
  growth_ = std::max(2 * length / (last_ + kNegligibleMove), 1.0F);
  doubt_ *= growth_;
  last_ = length;
}

bool Course::can_bear(float error, int64_t passes_left) const {
  constexpr float kRoom = 6;
  for (; passes_left > 0 && growth_ > 1 && error <= kMostDoubt; --passes_left) {
    error *= growth_;
  }
  return kRoom * error <= kMostDoubt;
}

bool Course::is_settled(float most_growth, int64_t passes_left) const {
  constexpr float kMostLeftOut = 0.008F;
  float left_out = 0;
  for (; passes_left > 0 && left_out < kMostLeftOut; --passes_left) {
    left_out = (left_out + last_) * most_growth;
  }
  return growth_ == 1 && left_out < kMostLeftOut;
}

bool Course::is_trusted() const { return doubt_ <= kMostDoubt; }

}  // namespace bndbm::ops::cpu
