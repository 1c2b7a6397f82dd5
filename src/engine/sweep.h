// The one loop over a machine's layers. Mean-field and Gibbs sampling are its two ways to update a
// layer, and their clamped, stepwise, tempered and annealed forms are its arguments.
#pragma once

#include "src/engine/machine.h"

namespace bndbm::engine {

/// Which units keep the states that a sweep starts with. By default, none.
struct Evidence {
  bool all_visible = false;
  /// `masks[l]` is boolean and broadcasts to layer l. One that is undefined or absent holds
  /// nothing.
  Tensors masks = {};
};

/// From the lowest layer up, or the even layers and then the odd ones.
enum class Order : uint8_t { BottomUp, Alternating };

/// What the fused ops may round: nothing, only what `ops::narrow_mean_field` can guard, or all that
/// they offer.
enum class Rounding : uint8_t { None, Guarded, Narrow };

inline Rounding narrow_if(bool narrow) { return narrow ? Rounding::Narrow : Rounding::None; }

struct SweepOptions {
  Evidence evidence = {};
  Order order = Order::Alternating;
  /// Changes a layer's new states, as dropout does.
  LayerHook on_update = {};
  Rounding rounding = Rounding::None;
};

/// The states of all layers, and the passes that update them. Each signal is kept until a
/// neighbour changes, so what a held layer sends is computed once.
class Sweep {
 public:
  /// `machine` outlives the sweep. A layer's states may have one row, which stands for all.
  Sweep(const Machine& machine, Tensors states, SweepOptions options = {});

  /// Updates each layer once: by a draw if there is a `key`, else to its mean. An inverse
  /// temperature `beta`, 0-dimensional or [rows, 1], moves the signals towards `base()`.
  void pass(std::optional<RandomKey> key, const at::Tensor& beta = {});

  /// So many passes of means or of draws, in one fused op where there is one.
  Sweep& mean_field(int64_t passes);
  Sweep& gibbs(int64_t sweeps, RandomKey key);

  /// `gibbs` in a fusable machine with nothing held. It also returns what some `visible` rows send
  /// to layer 1, with its bias, by the weights as the chains have rounded them.
  at::Tensor gibbs_beside(const at::Tensor& visible, int64_t sweeps, RandomKey key);

  /// Takes `signal` for what the layer below now sends to `layer`, with the bias.
  Sweep& receive(size_t layer, const at::Tensor& signal);

  /// Gives row i the states of row `order[i]`.
  void reorder(const at::Tensor& order);

  [[nodiscard]] const Tensors& states() const { return states_; }
  /// After `gibbs`, the states with the odd layers at the means that they were drawn from.
  Tensors expected_states();

  /// A layer's signal from the present states, at an inverse temperature if there is one.
  at::Tensor signal(size_t layer, const at::Tensor& beta = {});
  /// The signals at a `beta` of 0.
  const Tensors& base();

 private:
  [[nodiscard]] bool can_fuse(Order order, bool all_visible, size_t masks = 0) const;
  void update(size_t layer, std::optional<RandomKey> key, const at::Tensor& beta);
  void replace_all(Tensors states, int64_t passes);

  const Machine& machine_;
  SweepOptions options_;
  Tensors states_;
  // Each of these is undefined, or empty, until it is asked for.
  Tensors from_below_;
  Tensors signals_;
  Tensors base_;
  Tensors odd_means_;
  int64_t passes_ = 0;
};

/// `visible` and then each hidden layer's values after bottom-up passes that start from the
/// machine's means (Appendix D). Gaps are inferred as hidden units are.
Tensors infer(const Machine& machine, const at::Tensor& visible, int64_t passes,
              Rounding rounding = Rounding::None, const LayerHook& on_update = {});

/// The same, narrow and with no gaps, if the `signal` that they send to layer 1 is known.
Tensors infer_from_signal(const Machine& machine, const at::Tensor& visible,
                          const at::Tensor& signal, int64_t passes);

}  // namespace bndbm::engine
