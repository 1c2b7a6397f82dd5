// Layers of units with a connection between each two: what all inference runs on. Appendices are
// those of the BNDBM paper.
#pragma once

#include <bndbm/inference/energy.h>

#include <functional>

#include "src/engine/connection.h"
#include "src/engine/units.h"

namespace bndbm::engine {

/// Replaces a tensor of some layer in some pass.
using LayerHook = std::function<at::Tensor(size_t layer, int64_t pass, const at::Tensor& tensor)>;

/// Layer 0 is visible. `states` hold one [rows, size l] tensor for each layer.
struct Machine {
  Machine() = default;
  /// Bernoulli units and dense connections.
  explicit Machine(const EnergyParameters& parameters);

  [[nodiscard]] size_t layers() const { return units.size(); }
  [[nodiscard]] bool has_energy() const { return !normalize; }
  /// Whether its hidden layers are Bernoulli units, and its connections dense.
  [[nodiscard]] bool has_fusable_hidden_layers() const;
  /// Whether the fused ops take it: Bernoulli units, or groups in layer 0, and dense connections.
  [[nodiscard]] bool is_fusable() const;
  [[nodiscard]] Tensors weights() const;

  [[nodiscard]] Machine to(at::ScalarType dtype) const;
  /// The machine at an inverse temperature: from independent units at 0 to itself at 1.
  [[nodiscard]] Machine tempered(double beta) const;
  /// The machine that lies a `share` of the way to another of the same layout.
  [[nodiscard]] Machine towards(const Machine& other, double share) const;
  /// The hidden layers alone, the lowest with one bias for each row of `visible`.
  [[nodiscard]] Machine given(const at::Tensor& visible) const;

  /// A layer's bias plus what the layer below sends, and such a `signal` plus what the one above
  /// sends.
  [[nodiscard]] at::Tensor from_below(const Tensors& states, size_t layer) const;
  [[nodiscard]] at::Tensor from_above(const Tensors& states, size_t layer,
                                      const at::Tensor& signal) const;
  /// Both together, and the mean that they give (Appendix C).
  [[nodiscard]] at::Tensor signal(const Tensors& states, size_t layer) const;
  [[nodiscard]] at::Tensor conditional(const Tensors& states, size_t layer) const;

  /// Each row's energy (Appendix A), and log Z plus its variational bound (Appendix D).
  [[nodiscard]] at::Tensor energy(const Tensors& states) const;
  [[nodiscard]] at::Tensor bound(const Tensors& values) const;
  /// log Z plus the log-probability of the layers of one `parity`, float64. It reads no others.
  [[nodiscard]] at::Tensor marginal(const Tensors& states, size_t parity) const;

  /// States of independent units with the layers' `means`.
  [[nodiscard]] Tensors initial_states(int64_t count, RandomKey key) const;
  /// The signals of such units, kept finite: the machine at infinite temperature.
  [[nodiscard]] Tensors base_signals() const;
  [[nodiscard]] double base_log_partition() const;

  std::vector<UnitsPointer> units;
  std::vector<ConnectionPointer> connections;  ///< `connections[l]` joins layers l and l + 1.
  Tensors biases;
  Tensors means;  ///< Typical activities, where mean-field, sampling and annealing start.
  /// Set if signals are normalized anew in each pass, which leaves the machine with no energy.
  LayerHook normalize;
  /// Whether NaN in a visible row is a gap.
  bool takes_gaps = false;
};

}  // namespace bndbm::engine
