// Sums over hidden states. Given alternate layers the others are independent, so only one of the
// two sets is enumerated or sampled.
#include <ATen/ATen.h>

#include "src/engine/partition.h"
#include "src/engine/sweep.h"

namespace bndbm::engine {
namespace {

constexpr int64_t kMostEnumeratedBits = 26;
constexpr int64_t kRowsAtOnce = 2048;

double count_states(const Machine& machine, size_t layer) {
  return machine.units[layer]->count_states(machine.biases[layer].size(-1));
}

// Of every other layer from `first`. A count past float64 is infinite.
double joint_states(const Machine& machine, size_t first) {
  double count = 1;
  for (size_t layer = first; layer < machine.layers(); layer += 2) {
    count *= count_states(machine, layer);
  }
  return count;
}

// The states of every other layer from `first`, whose numbers are the digits of `numbers`.
Tensors numbered_states(const Machine& machine, size_t first, at::Tensor numbers) {
  Tensors states(machine.layers());
  for (size_t layer = first; layer < states.size(); layer += 2) {
    const at::Tensor& bias = machine.biases[layer];
    const auto count = static_cast<int64_t>(count_states(machine, layer));
    states[layer] =
        machine.units[layer]->states_of(numbers % count, bias.size(-1)).to(bias.dtype());
    numbers = numbers.floor_divide(count);
  }
  return states;
}

// log Z for each row of the machine's first bias, which is [rows, units].
at::Tensor enumerate(const Machine& machine) {
  const size_t given = joint_states(machine, 0) < joint_states(machine, 1) ? 0 : 1;
  const auto count = static_cast<int64_t>(joint_states(machine, given));
  const at::Tensor& first_bias = machine.biases[0];
  Machine part = machine;
  Tensors sums;
  for (const at::Tensor& rows : first_bias.split(std::max<int64_t>(kRowsAtOnce / count, 1))) {
    Tensors partial;
    for (int64_t first = 0; first < count; first += kRowsAtOnce) {
      const at::Tensor numbers =
          at::arange(first, std::min(first + kRowsAtOnce, count), rows.options().dtype(at::kLong));
      part.biases[0] = rows.repeat_interleave(numbers.size(0), 0);
      const Tensors states = numbered_states(machine, given, numbers.repeat({rows.size(0)}));
      partial.push_back(part.marginal(states, given).view({-1, numbers.size(0)}).logsumexp(1));
    }
    sums.push_back(at::stack(partial).logsumexp(0));
  }
  return at::cat(sums);
}

// The same by importance sampling, with `proposal` as the means of the odd layers.
at::Tensor sample_sum(const Machine& machine, at::TensorList proposal, int64_t samples,
                      RandomKey key) {
  Tensors signals(machine.layers());
  at::Tensor log_normalizer = at::zeros({}, machine.biases[0].options().dtype(at::kDouble));
  for (size_t layer = 1; layer < signals.size(); layer += 2) {
    const Units& units = *machine.units[layer];
    // The margin lets every state be drawn.
    signals[layer] = units.signal_for(units.inside(proposal[layer], 1e-4));
    log_normalizer = log_normalizer + units.log_normalizer(signals[layer].to(at::kDouble));
  }
  Tensors log_weights;
  for (int64_t sample = 0; sample < samples; ++sample) {
    Tensors states(signals.size());
    at::Tensor log_proposal = -log_normalizer;
    for (int64_t layer = 1; layer < std::ssize(signals); layer += 2) {
      states[layer] = machine.units[layer]->draw(signals[layer], key.fork(sample).fork(layer));
      log_proposal = log_proposal + (states[layer] * signals[layer]).sum(1, false, at::kDouble);
    }
    log_weights.push_back(machine.marginal(states, 1) - log_proposal);
  }
  return at::stack(log_weights).logsumexp(0) - std::log(samples);
}

}  // namespace

bool can_sum_exactly(const Machine& machine, int64_t rows) {
  constexpr double kMostUnitVisits = 2e9;
  double visits = 0;
  for (size_t layer = 1; layer < machine.layers(); ++layer) {
    visits += static_cast<double>(rows * machine.biases[layer].size(-1));
  }
  return machine.layers() == 2 ||
         visits * std::min(joint_states(machine, 1), joint_states(machine, 2)) <= kMostUnitVisits;
}

double enumerated_bits(const Machine& machine) {
  return std::log2(std::min(joint_states(machine, 0), joint_states(machine, 1)));
}

double exact_log_partition(const Machine& machine) {
  TORCH_CHECK(enumerated_bits(machine) <= kMostEnumeratedBits,
              "an exact log Z would enumerate more than the limit of ", kMostEnumeratedBits,
              " binary units; estimate it with AIS (--method ais)");
  Machine wide = machine.to(at::kDouble);
  wide.biases[0] = wide.biases[0].unsqueeze(0);
  return enumerate(wide).item<double>();
}

at::Tensor hidden_sums(const Machine& machine, const at::Tensor& visible,
                       std::optional<int64_t> samples, RandomKey key) {
  constexpr int64_t kProposalPasses = 30;
  const bool exact = !samples;
  const Machine used = exact ? machine.to(at::kDouble) : machine;
  Tensors parts;
  for (const at::Tensor& part : visible.split(kRowsAtOnce)) {
    const at::Tensor rows = part.to(used.biases[0].dtype());
    const Machine hidden = used.given(rows);
    const at::Tensor hidden_sum =
        exact ? enumerate(hidden)
              : sample_sum(hidden, at::TensorList(infer(used, rows, kProposalPasses)).slice(1),
                           *samples, key.fork(std::ssize(parts)));
    parts.push_back(hidden_sum + rows.mv(used.biases[0]));
    if (machine.units[0]->is_continuous()) {
      parts.back() += machine.units[0]->entropy(rows);
    }
  }
  return at::cat(parts);
}

}  // namespace bndbm::engine
