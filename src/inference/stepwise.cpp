#include "src/inference/stepwise.h"

#include <ATen/ATen.h>

#include "src/inference/links.h"

namespace bndbm {

Tensors stepwise_mean_field(const EnergyParameters& model, const at::Tensor& visible, int64_t steps,
                            const SignalHook& hook) {
  const Links hidden(at::TensorList(model.weights).slice(1));
  const at::Tensor first = ops::product(visible, model.weights[0], model.biases[1]);
  Tensors values = c10::fmap(at::TensorList(model.means).slice(1), [&](const at::Tensor& mean) {
    return mean.expand({visible.size(0), -1});
  });
  for (int64_t step = 0; step < steps; ++step) {
    for (size_t index = 0; index < values.size(); ++index) {
      const at::Tensor& bias = index == 0 ? first : model.biases[index + 1];
      values[index] = hook(index + 1, step, hidden.signal(values, index, bias)).sigmoid();
    }
  }
  values.insert(values.begin(), visible);
  return values;
}

Tensors stepwise_sweeps(const EnergyParameters& model, Tensors states, int64_t sweeps,
                        const SignalHook& hook, std::optional<RandomKey> key,
                        const Tensors& known) {
  const Links links(model.weights);
  for (int64_t sweep = 0; sweep < sweeps; ++sweep) {
    for (const size_t parity : {0, 1}) {
      for (size_t layer = parity; layer < states.size(); layer += 2) {
        const at::Tensor odds =
            hook(layer, sweep, links.signal(states, layer, model.biases[layer]));
        const at::Tensor next =
            key ? ops::sigmoid_draw(odds, key->fork(sweep).fork(static_cast<int64_t>(layer)))
                : odds.sigmoid();
        const bool clamps = layer < known.size() && known[layer].defined();
        states[layer] = clamps ? at::where(known[layer], states[layer], next) : next;
      }
    }
  }
  return states;
}

}  // namespace bndbm
