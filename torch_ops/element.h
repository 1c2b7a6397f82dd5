// The random stream and the arithmetic of one element, for host and device alike.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define BNDBM_HOST_DEVICE __host__ __device__ inline
#else
#define BNDBM_HOST_DEVICE inline
#endif

namespace bndbm::element {

// All three lie below 2^31, so that the reference kernel's int64 products cannot overflow.
constexpr uint32_t kStride = 0x61c88647;
constexpr uint32_t kFirstMultiplier = 0x21f0aaad;
constexpr uint32_t kSecondMultiplier = 0x735a2d97;

// A uniform number is the top 23 bits plus one half: exact in float32, and never 0 or 1.
constexpr int kDroppedBits = 9;
constexpr float kUniformStep = 0x1p-23F;

// What the reference and the CUDA kernels of learning.h must agree on.
constexpr float kRoundingOfAGroup = 1e-3F;
constexpr float kLeastInputVariance = 1e-6F;
constexpr float kLeastMeanSquare = 1e-8F;
constexpr float kLeastNorm = 1e-12F;

/// A Newton-Schulz step is x (linear + cubic xᵀx + quintic (xᵀx)²), with the factors of Muon.
constexpr int kNewtonSchulzSteps = 5;
constexpr double kLinearFactor = 3.4445;
constexpr double kCubicFactor = -4.775;
constexpr double kQuinticFactor = 2.0315;

struct Key {
  uint32_t low;
  uint32_t high;
};

BNDBM_HOST_DEVICE Key split(int64_t seed) {
  return {static_cast<uint32_t>(seed), static_cast<uint32_t>(static_cast<uint64_t>(seed) >> 32)};
}

/// A keyed permutation of 32-bit counters: a Weyl sequence through two multiply-xorshift rounds.
BNDBM_HOST_DEVICE uint32_t mix(uint32_t counter, Key key) {
  uint32_t x = counter * kStride + key.low;
  x = (x ^ (x >> 16)) * kFirstMultiplier;
  x = (x ^ (x >> 15) ^ key.high) * kSecondMultiplier;
  return x ^ (x >> 15);
}

BNDBM_HOST_DEVICE Key row_key(int64_t seed, int64_t row) {
  const Key key = split(seed);
  const auto counter = static_cast<uint32_t>(row);
  return {mix(counter, key), mix(counter, {key.high, ~key.low})};
}

/// SplitMix64's output function, over a seed and an index.
BNDBM_HOST_DEVICE int64_t fork(int64_t seed, int64_t index) {
  uint64_t x =
      static_cast<uint64_t>(seed) + (static_cast<uint64_t>(index) + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return static_cast<int64_t>(x ^ (x >> 31));
}

/// The seed of one layer's draws in one Gibbs sweep.
BNDBM_HOST_DEVICE int64_t sweep_seed(int64_t seed, int64_t sweep, size_t layer) {
  return fork(fork(seed, sweep), static_cast<int64_t>(layer));
}

BNDBM_HOST_DEVICE float uniform(Key row, int64_t unit) {
  const uint32_t bits = mix(static_cast<uint32_t>(unit), row) >> kDroppedBits;
  return (static_cast<float>(bits) + 0.5F) * kUniformStep;
}

BNDBM_HOST_DEVICE float draw(float probability, Key row, int64_t unit) {
  return uniform(row, unit) < probability ? 1.0F : 0.0F;
}

BNDBM_HOST_DEVICE float sigmoid(float signal) { return 1.0F / (1.0F + expf(-signal)); }

BNDBM_HOST_DEVICE float softplus(float signal) {
  return fmaxf(signal, 0.0F) + log1pf(expf(-fabsf(signal)));
}

/// As at::lerp: exact at both ends.
BNDBM_HOST_DEVICE float lerp(float from, float to, float share) {
  return share < 0.5F ? from + share * (to - from) : to - (to - from) * (1 - share);
}

/// As `ops::track_`.
BNDBM_HOST_DEVICE void track(float& mean, float& variance, float deviation, float square,
                             float momentum) {
  const float move = deviation * momentum;
  mean += move;
  variance = lerp(variance, square, momentum) - move * move;
}

struct Ascent {
  float rate;
  float momentum;
  float decay;
};

/// `velocity` is null when there is no momentum.
BNDBM_HOST_DEVICE void ascend(float& parameter, float gradient, float* velocity, Ascent ascent) {
  float direction = gradient - ascent.decay * parameter;
  if (velocity != nullptr) {
    direction += ascent.momentum * *velocity;
    *velocity = direction;
  }
  parameter += ascent.rate * direction;
}

}  // namespace bndbm::element
