#include "src/engine/sweep.h"

#include <ATen/ATen.h>

#include "src/engine/gaps.h"
#include "torch_ops/groups.h"
#include "torch_ops/learning.h"

namespace bndbm::engine {
namespace {

Tensors with_starts(const Machine& machine, const at::Tensor& visible) {
  Tensors start{visible};
  for (size_t layer = 1; layer < machine.layers(); ++layer) {
    start.push_back(machine.means.at(layer).unsqueeze(0));
  }
  return start;
}

}  // namespace

Sweep::Sweep(const Machine& machine, Tensors states, SweepOptions options)
    : machine_(machine), options_(std::move(options)) {
  TORCH_CHECK(states.size() == machine.layers() && options_.evidence.masks.size() <= states.size(),
              "expected states for ", machine.layers(), " layers and no more masks, got ",
              states.size(), " and ", options_.evidence.masks.size());
  replace_all(std::move(states), 0);
}

void Sweep::replace_all(Tensors states, int64_t passes) {
  states_ = std::move(states);
  from_below_ = signals_ = Tensors(states_.size());
  odd_means_.clear();
  passes_ += passes;
}

const Tensors& Sweep::base() {
  if (base_.empty()) {
    base_ = machine_.base_signals();
  }
  return base_;
}

at::Tensor Sweep::signal(size_t layer, const at::Tensor& beta) {
  if (!signals_[layer].defined()) {
    if (!from_below_[layer].defined()) {
      from_below_[layer] = machine_.from_below(states_, layer);
    }
    signals_[layer] = machine_.from_above(states_, layer, from_below_[layer]);
  }
  return beta.defined() ? at::lerp(base()[layer], signals_[layer], beta) : signals_[layer];
}

void Sweep::update(size_t layer, std::optional<RandomKey> key, const at::Tensor& beta) {
  const Units& units = *machine_.units[layer];
  at::Tensor input = signal(layer, beta);
  if (machine_.normalize) {
    input = machine_.normalize(layer, passes_, input);
  }
  at::Tensor next =
      key ? units.draw(input, key->fork(static_cast<int64_t>(layer))) : units.mean(input);
  if (options_.on_update) {
    next = options_.on_update(layer, passes_, next);
  }
  const Tensors& masks = options_.evidence.masks;
  const bool holds_some = layer < masks.size() && masks[layer].defined();
  states_[layer] = holds_some ? at::where(masks[layer], states_[layer], next) : next;
  if (layer > 0) {
    signals_[layer - 1].reset();
  }
  if (layer + 1 < states_.size()) {
    signals_[layer + 1].reset();
    from_below_[layer + 1].reset();
  }
}

void Sweep::pass(std::optional<RandomKey> key, const at::Tensor& beta) {
  const size_t stride = options_.order == Order::BottomUp ? 1 : 2;
  for (size_t first = 0; first < stride; ++first) {
    for (size_t layer = first; layer < states_.size(); layer += stride) {
      if (layer > 0 || !options_.evidence.all_visible) {
        update(layer, key, beta);
      }
    }
  }
  odd_means_.clear();
  ++passes_;
}

bool Sweep::can_fuse(Order order, bool all_visible, size_t masks) const {
  return options_.order == order && options_.evidence.all_visible == all_visible &&
         options_.evidence.masks.size() <= masks && !options_.on_update &&
         (all_visible ? machine_.has_fusable_hidden_layers() : machine_.is_fusable());
}

Sweep& Sweep::mean_field(int64_t passes) {
  const at::TensorList upper = at::TensorList(states_).slice(2);
  const auto is_shared = [](const at::Tensor& values) { return values.size(0) == 1; };
  if (can_fuse(Order::BottomUp, /*all_visible=*/true) && std::ranges::all_of(upper, is_shared)) {
    const at::Tensor signal =
        from_below_[1].defined() ? from_below_[1] : machine_.from_below(states_, 1);
    const Tensors all_weights = machine_.weights();
    const at::TensorList weights = at::TensorList(all_weights).slice(1);
    const at::TensorList biases = at::TensorList(machine_.biases).slice(2);
    const Tensors starts = c10::fmap(upper, [](const at::Tensor& start) { return start[0]; });
    Tensors values = options_.rounding == Rounding::None
                         ? ops::mean_field(signal, weights, biases, starts, passes)
                         : ops::narrow_mean_field(signal, weights, biases, starts, passes,
                                                  options_.rounding == Rounding::Guarded);
    values.insert(values.begin(), states_[0]);
    replace_all(std::move(values), passes);
    return *this;
  }
  for (int64_t done = 0; done < passes; ++done) {
    pass(std::nullopt);
  }
  return *this;
}

Sweep& Sweep::gibbs(int64_t sweeps, RandomKey key) {
  const at::IntArrayRef groups = machine_.units[0]->groups();
  if (can_fuse(Order::Alternating, /*all_visible=*/false, groups.empty() ? 0 : 1)) {
    const Tensors& masks = options_.evidence.masks;
    const auto held = masks.empty() || !masks[0].defined()
                          ? std::nullopt
                          : std::optional(masks[0].expand_as(states_[0]));
    const Tensors weights = machine_.weights();
    const bool narrow = options_.rounding == Rounding::Narrow;
    auto [states, odd_means] =
        groups.empty() ? ops::gibbs(states_, weights, machine_.biases, sweeps, narrow, key)
                       : ops::group_gibbs(states_, weights, machine_.biases, groups, held, sweeps,
                                          narrow, key);
    replace_all(std::move(states), sweeps);
    odd_means_ = std::move(odd_means);
    return *this;
  }
  for (int64_t done = 0; done < sweeps; ++done) {
    pass(key.fork(done));
  }
  return *this;
}

at::Tensor Sweep::gibbs_beside(const at::Tensor& visible, int64_t sweeps, RandomKey key) {
  auto [states, odd_means, signal] =
      ops::gibbs_beside(visible, states_, machine_.weights(), machine_.biases,
                        machine_.units[0]->groups(), sweeps, key);
  replace_all(std::move(states), sweeps);
  odd_means_ = std::move(odd_means);
  return signal;
}

Sweep& Sweep::receive(size_t layer, const at::Tensor& signal) {
  from_below_[layer] = signal;
  signals_[layer].reset();
  return *this;
}

Tensors Sweep::expected_states() {
  Tensors expected = states_;
  for (size_t layer = 1; layer < expected.size(); layer += 2) {
    expected[layer] =
        odd_means_.empty() ? machine_.units[layer]->mean(signal(layer)) : odd_means_[layer / 2];
  }
  return expected;
}

void Sweep::reorder(const at::Tensor& order) {
  const auto reordered = [&](const at::Tensor& rows) { return rows.index_select(0, order); };
  const Tensors signals = signals_;
  replace_all(c10::fmap(states_, reordered), 0);
  // The next pass starts with the even layers, and needs only their signals.
  for (size_t layer = 0; layer < signals.size(); layer += 2) {
    signals_[layer] = signals[layer].defined() ? reordered(signals[layer]) : at::Tensor();
  }
}

Tensors infer(const Machine& machine, const at::Tensor& visible, int64_t passes, Rounding rounding,
              const LayerHook& on_update) {
  SweepOptions options{{.all_visible = true}, Order::BottomUp, on_update, rounding};
  if (has_gaps(machine, visible)) {
    options.evidence = {.masks = {~visible.isnan()}};
  }
  return Sweep(machine, with_starts(machine, visible), options).mean_field(passes).states();
}

Tensors infer_from_signal(const Machine& machine, const at::Tensor& visible,
                          const at::Tensor& signal, int64_t passes) {
  const SweepOptions options{{.all_visible = true}, Order::BottomUp, {}, Rounding::Narrow};
  return Sweep(machine, with_starts(machine, visible), options)
      .receive(1, signal)
      .mean_field(passes)
      .states();
}

}  // namespace bndbm::engine
