// What a layer's states are. docs/architecture.md has the steps to add a kind.
#pragma once

#include <bndbm/ops.h>
#include <bndbm/schema.h>

#include <memory>
#include <string>

namespace bndbm::engine {

/// Units whose states follow from their signal t alone, by p(x) = exp(t·x) / normalizer(t).
/// Continuous ones have a base measure as a further factor, and their `entropy` is relative to it.
/// Signals, means and states are [rows, units], and `mean` and `signal_for` also take [units].
class Units {
 public:
  /// TorchScript expressions for `mean` of the signal `t`, and for `draw_at` the mean `m`.
  struct Script {
    std::string mean;
    std::string draw_at;
    std::string methods = {};  ///< Those that the expressions call.
  };

  virtual ~Units() = default;

  /// Autograd must be able to differentiate this one.
  [[nodiscard]] virtual at::Tensor mean(const at::Tensor& signal) const = 0;
  /// The inverse of `mean`.
  [[nodiscard]] virtual at::Tensor signal_for(const at::Tensor& mean) const = 0;
  /// States that have this mean.
  [[nodiscard]] virtual at::Tensor draw_at(const at::Tensor& mean, RandomKey key) const = 0;
  [[nodiscard]] virtual at::Tensor draw(const at::Tensor& signal, RandomKey key) const {
    return draw_at(mean(signal), key);
  }
  /// Of the whole layer, float64 [rows].
  [[nodiscard]] virtual at::Tensor log_normalizer(const at::Tensor& signal) const = 0;
  /// Of the whole layer, [rows].
  [[nodiscard]] virtual at::Tensor entropy(const at::Tensor& mean) const = 0;

  /// How many joint states `size` units have, and those with the given `numbers`, int64 [rows].
  [[nodiscard]] virtual double count_states(int64_t size) const = 0;
  [[nodiscard]] virtual at::Tensor states_of(const at::Tensor& numbers, int64_t size) const = 0;

  /// Where states and means lie.
  [[nodiscard]] virtual ValueRange range() const = 0;
  [[nodiscard]] virtual Script script() const = 0;
  /// The units of each softmax group, or none if all units are independent.
  [[nodiscard]] virtual at::IntArrayRef groups() const { return {}; }

  [[nodiscard]] bool is_continuous() const { return range() == ValueRange::finite(); }
  /// Two states between which a unit has the variance that this one has at a typical mean.
  [[nodiscard]] ValueRange poles() const { return is_continuous() ? ValueRange{-1, 1} : range(); }

  /// `mean` kept within its range by a `margin`, so that its signal is finite.
  [[nodiscard]] at::Tensor inside(const at::Tensor& mean, double margin = 1e-3) const {
    // A softmax group has many rare states, which would add up to too much.
    margin *= groups().empty() ? 1 : 1e-3;
    return mean.clamp(range().least + margin, range().most - margin);
  }
};
using UnitsPointer = std::shared_ptr<const Units>;

/// Units of 0 and 1, which the fused ops take.
constexpr const char* kBernoulli = "bernoulli";
const UnitsPointer& bernoulli();

/// Real values of variance 1. Where they are held, the engine leaves out each one's log √(2π).
constexpr const char* kGaussian = "gaussian";
const UnitsPointer& gaussian();

/// Softmax groups of so many units each, side by side. A group of one is a Bernoulli unit.
constexpr const char* kSoftmax = "softmax";
UnitsPointer softmax(std::vector<int64_t> groups);

/// Gives a kind its name in options and files. Call it to initialize a constant of the kind's file.
bool register_units(const std::string& name, UnitsPointer units);

/// Throws if no kind has the name.
const UnitsPointer& units_named(const std::string& name);

}  // namespace bndbm::engine
