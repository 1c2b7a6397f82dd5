#include "src/training/negative_phase.h"

#include "src/inference/tempered.h"
#include "src/nn/fold.h"

namespace bndbm {
namespace {

// Sweeps `states` in place. Where it can, it returns probabilities, which are less noisy.
Tensors sweep(const DBMImpl& model, const EnergyParameters& folded, Tensors& states, int64_t sweeps,
              bool narrow, RandomKey key) {
  if (!model.has_energy()) {
    return states = stepwise_sweeps(folded, states, sweeps, normalizer(model), key);
  }
  Tensors odd;
  std::tie(states, odd) = ops::gibbs(states, folded.weights, folded.biases, sweeps, narrow, key);
  Tensors expected = states;
  for (size_t index = 0; index < odd.size(); ++index) {
    expected[2 * index + 1] = odd[index];
  }
  return expected;
}

}  // namespace

Tensors NegativeChains::advance(const DBMImpl& model, const EnergyParameters& folded,
                                const Tensors& data, const TrainOptions& options, RandomKey key) {
  ++steps_;
  const NegativePhase phase = options.negative_phase();
  if (phase == NegativePhase::Probabilities) {
    return stepwise_sweeps(folded, data, options.gibbs_steps(), normalizer(model), std::nullopt);
  }
  const int64_t levels = phase == NegativePhase::Tempering ? options.temperatures() : 1;
  if (phase == NegativePhase::Contrastive) {
    states_ = data;
    for (size_t layer = 1; layer < data.size(); layer += 2) {
      states_[layer] = ops::draw(data[layer], key.fork(0).fork(static_cast<int64_t>(layer)));
    }
  } else if (states_.empty()) {
    states_ = initial_states(folded, levels * options.chains(), key.fork(0));
  }
  // The model may have moved to another device or dtype since the last step.
  for (at::Tensor& states : states_) {
    states = states.to(data[0].options());
  }
  if (phase != NegativePhase::Tempering) {
    return sweep(model, folded, states_, options.gibbs_steps(), options.narrow(), key.fork(1));
  }

  states_ = parallel_tempering(folded, states_, levels, options.gibbs_steps(),
                               steps_ * options.gibbs_steps(), key.fork(2));
  Tensors coldest = c10::fmap(
      states_, [&](const at::Tensor& states) { return states.slice(0, 0, options.chains()); });
  return sweep(model, folded, coldest, 1, options.narrow(), key.fork(1));
}

}  // namespace bndbm
