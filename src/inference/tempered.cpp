#include "src/inference/tempered.h"

#include <ATen/ATen.h>

namespace bndbm {

EnergyParameters independent_base(const EnergyParameters& model) {
  EnergyParameters base;
  for (const at::Tensor& mean : model.means) {
    base.means.push_back(mean.clamp(1e-3, 1 - 1e-3));
    base.biases.push_back(base.means.back().logit());
  }
  return base;
}

TemperedChains::TemperedChains(const EnergyParameters& model, Tensors states)
    : links_(model.weights),
      base_(independent_base(model).biases),
      states_(std::move(states)),
      signals_(states_.size()) {
  for (size_t layer = 0; layer < base_.size(); ++layer) {
    excess_.push_back(model.biases[layer] - base_[layer]);
  }
  update_signals(0);
}

void TemperedChains::update_signals(size_t parity) {
  for (size_t layer = parity; layer < states_.size(); layer += 2) {
    signals_[layer] = links_.signal(states_, layer, excess_[layer]);
  }
}

at::Tensor TemperedChains::log_density(const at::Tensor& beta) const {
  at::Tensor total = at::zeros({}, states_[1].options().dtype(at::kDouble));
  for (size_t layer = 0; layer < states_.size(); ++layer) {
    if (layer % 2 == 0) {
      total = total + ops::softplus_sum(at::addcmul(base_[layer], signals_[layer], beta));
    } else {
      total = total + states_[layer].mv(base_[layer]) +
              states_[layer].mv(excess_[layer]).to(at::kDouble) * beta.flatten();
    }
  }
  return total;
}

void TemperedChains::sweep(const at::Tensor& beta, RandomKey key) {
  for (const size_t parity : {0, 1}) {
    for (size_t layer = parity; layer < states_.size(); layer += 2) {
      states_[layer] = ops::sigmoid_draw(at::addcmul(base_[layer], signals_[layer], beta),
                                         key.fork(static_cast<int64_t>(layer)));
    }
    update_signals(1 - parity);
  }
}

void TemperedChains::reorder(const at::Tensor& order) {
  for (size_t layer = 0; layer < states_.size(); ++layer) {
    states_[layer] = states_[layer].index_select(0, order);
    if (layer % 2 == 0) {
      signals_[layer] = signals_[layer].index_select(0, order);
    }
  }
}

Tensors parallel_tempering(const EnergyParameters& model, const Tensors& states,
                           int64_t temperatures, int64_t sweeps, int64_t first_sweep,
                           RandomKey key) {
  const int64_t rows = states[0].size(0);
  const int64_t block = rows / temperatures;
  const at::Tensor own = at::arange(rows, states[0].options().dtype(at::kLong));
  const at::Tensor level = own.floor_divide(block);
  const at::Tensor beta = (1 - level.to(states[0].dtype()) / temperatures).unsqueeze(1);
  TemperedChains chains(model, states);
  for (int64_t sweep = 0; sweep < sweeps; ++sweep) {
    chains.sweep(beta, key.fork(2 * sweep));
    // Even and odd pairs of levels take turns. A level with no partner is its own.
    at::Tensor partner = own + block * (1 - 2 * (level + first_sweep + sweep).remainder(2));
    partner = at::where((partner >= 0) & (partner < rows), partner, own);
    const at::Tensor gain =
        chains.log_density(beta.index_select(0, partner)) - chains.log_density(beta);
    const at::Tensor chance = (gain + gain.index_select(0, partner)).exp().to(beta.dtype());
    const at::Tensor accepted = ops::draw(chance.unsqueeze(1), key.fork(2 * sweep + 1)).flatten();
    chains.reorder(
        at::where(accepted.index_select(0, at::minimum(own, partner)) > 0, partner, own));
  }
  return chains.states();
}

}  // namespace bndbm
