#include "src/engine/machine.h"

#include <ATen/ATen.h>

#include "torch_ops/guards.h"

namespace bndbm::engine {

Machine::Machine(const EnergyParameters& parameters)
    : units(parameters.biases.size(), bernoulli()),
      connections(c10::fmap(parameters.weights, [](const at::Tensor& one) { return dense(one); })),
      biases(parameters.biases),
      means(parameters.means) {}

bool Machine::has_fusable_hidden_layers() const {
  return has_energy() &&
         std::count(units.begin() + 1, units.end(), bernoulli()) + 1 == std::ssize(units) &&
         std::ranges::all_of(connections, &Connection::is_fusable);
}

bool Machine::is_fusable() const {
  return has_fusable_hidden_layers() && (units[0] == bernoulli() || !units[0]->groups().empty());
}

Tensors Machine::weights() const {
  return c10::fmap(connections, [](const ConnectionPointer& one) { return one->weight; });
}

Machine Machine::to(at::ScalarType dtype) const {
  Machine other = *this;
  for (ConnectionPointer& connection : other.connections) {
    connection = connection->with(connection->weight.to(dtype));
  }
  const auto convert = [dtype](const at::Tensor& tensor) { return tensor.to(dtype); };
  other.biases = c10::fmap(biases, convert);
  other.means = c10::fmap(means, convert);
  return other;
}

Machine Machine::tempered(double beta) const {
  Machine other = *this;
  for (ConnectionPointer& connection : other.connections) {
    connection = connection->with(connection->weight * beta);
  }
  const Tensors base = base_signals();
  for (size_t layer = 0; layer < layers(); ++layer) {
    other.biases[layer] = at::lerp(base[layer], biases[layer], beta);
  }
  return other;
}

Machine Machine::towards(const Machine& other, double share) const {
  Machine between = other;
  for (size_t layer = 0; layer < layers(); ++layer) {
    between.biases[layer] = at::lerp(biases[layer], other.biases[layer], share);
    if (layer > 0) {
      ConnectionPointer& connection = between.connections[layer - 1];
      connection =
          connection->with(at::lerp(connections[layer - 1]->weight, connection->weight, share));
    }
  }
  return between;
}

Machine Machine::given(const at::Tensor& visible) const {
  Machine hidden;
  hidden.units.assign(units.begin() + 1, units.end());
  hidden.connections.assign(connections.begin() + 1, connections.end());
  hidden.biases.assign(biases.begin() + 1, biases.end());
  hidden.biases[0] = from_below({visible}, 1);
  return hidden;
}

at::Tensor Machine::from_below(const Tensors& states, size_t layer) const {
  return layer == 0 ? biases[0] : connections[layer - 1]->up(states[layer - 1], biases[layer]);
}

at::Tensor Machine::from_above(const Tensors& states, size_t layer,
                               const at::Tensor& signal) const {
  return layer + 1 == layers() ? signal : connections[layer]->down(states[layer + 1], signal);
}

at::Tensor Machine::signal(const Tensors& states, size_t layer) const {
  return from_above(states, layer, from_below(states, layer));
}

at::Tensor Machine::conditional(const Tensors& states, size_t layer) const {
  return units[layer]->mean(signal(states, layer));
}

at::Tensor Machine::energy(const Tensors& states) const {
  const FullPrecision precision;
  at::Tensor total = states[0].mv(biases[0]);
  for (size_t layer = 1; layer < layers(); ++layer) {
    total += (from_below(states, layer) * states[layer]).sum(1);
  }
  return -total;
}

at::Tensor Machine::bound(const Tensors& values) const {
  at::Tensor total = -energy(values);
  for (size_t layer = takes_gaps || units[0]->is_continuous() ? 0 : 1; layer < layers(); ++layer) {
    total += units[layer]->entropy(values[layer]);
  }
  return total;
}

at::Tensor Machine::marginal(const Tensors& states, size_t parity) const {
  at::Tensor total = at::zeros({}, biases[0].options().dtype(at::kDouble));
  for (size_t layer = 0; layer < layers(); ++layer) {
    total =
        total + (layer % 2 == parity ? (states[layer] * biases[layer]).sum(1, false, at::kDouble)
                                     : units[layer]->log_normalizer(signal(states, layer)));
  }
  return total;
}

Tensors Machine::initial_states(int64_t count, RandomKey key) const {
  Tensors states;
  for (int64_t layer = 0; layer < std::ssize(means); ++layer) {
    states.push_back(units.at(layer)->draw_at(means[layer].expand({count, -1}), key.fork(layer)));
  }
  return states;
}

Tensors Machine::base_signals() const {
  Tensors signals;
  for (size_t layer = 0; layer < layers(); ++layer) {
    signals.push_back(units[layer]->signal_for(units[layer]->inside(means.at(layer))));
  }
  return signals;
}

double Machine::base_log_partition() const {
  const Tensors base = base_signals();
  double total = 0;
  for (size_t layer = 0; layer < layers(); ++layer) {
    total += units[layer]->log_normalizer(base[layer].to(at::kDouble).unsqueeze(0)).item<double>();
  }
  return total;
}

}  // namespace bndbm::engine
