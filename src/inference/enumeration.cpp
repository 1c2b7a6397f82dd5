// Sums over hidden states. Given alternate layers the others are independent, so only one of the
// two sets is enumerated or sampled.
#include <ATen/ATen.h>
#include <bndbm/inference/partition.h>

#include "src/inference/links.h"

namespace bndbm {
namespace {

constexpr int64_t kMostEnumeratedUnits = 26;
constexpr int64_t kRowsAtOnce = 2048;

int64_t units_of_parity(at::TensorList biases, size_t parity) {
  int64_t units = 0;
  for (size_t layer = parity; layer < biases.size(); layer += 2) {
    units += biases[layer].size(-1);
  }
  return units;
}

int64_t fewer_units(at::TensorList biases) {
  return std::min(units_of_parity(biases, 0), units_of_parity(biases, 1));
}

// log of the sum of exp(-energy) over the layers whose parity is not `given`.
at::Tensor sum_out(const Links& links, const Tensors& biases, const Tensors& states, size_t given) {
  at::Tensor total = at::zeros({}, biases[0].options().dtype(at::kDouble));
  for (size_t layer = 0; layer < biases.size(); ++layer) {
    total = total + (layer % 2 == given
                         ? (states[layer] * biases[layer]).sum(1, false, at::kDouble)
                         : ops::softplus_sum(links.signal(states, layer, biases[layer])));
  }
  return total;
}

// log Z of a stack of layers for each row of its first bias, [rows, units].
at::Tensor enumerate(const Links& links, const Tensors& biases) {
  const size_t given = units_of_parity(biases, 0) < units_of_parity(biases, 1) ? 0 : 1;
  const int64_t units = fewer_units(biases);
  const int64_t rows = biases[0].size(0);
  const int64_t configurations = int64_t{1} << units;
  const auto integers = biases[0].options().dtype(at::kLong);
  Tensors sums;
  // Each pair of a row and a configuration has a number, whose low bits are the configuration.
  for (int64_t first = 0; first < rows * configurations; first += kRowsAtOnce) {
    const at::Tensor pair =
        at::arange(first, std::min(first + kRowsAtOnce, rows * configurations), integers);
    Tensors chosen = biases;
    chosen[0] = biases[0].index_select(0, pair.bitwise_right_shift(units));
    Tensors states(biases.size());
    int64_t bit = 0;
    for (size_t layer = given; layer < biases.size(); layer += 2) {
      const at::Tensor bits = at::arange(bit, bit + biases[layer].size(-1), integers);
      states[layer] =
          pair.unsqueeze(1).bitwise_right_shift(bits).bitwise_and(1).to(biases[0].dtype());
      bit += bits.size(0);
    }
    const int64_t run = std::min(configurations, kRowsAtOnce);
    sums.push_back(sum_out(links, chosen, states, given).view({-1, run}).logsumexp(1));
  }
  return at::cat(sums).view({rows, -1}).logsumexp(1);
}

// The same by importance sampling, with `proposal` as the probabilities of the odd layers.
at::Tensor sample_sum(const Links& links, const Tensors& biases, at::TensorList proposal,
                      int64_t samples, RandomKey key) {
  // Clamped, so that every state can be drawn.
  const Tensors odds = c10::fmap(proposal, [](const at::Tensor& on) { return on.logit(1e-4); });
  Tensors log_weights;
  for (int64_t sample = 0; sample < samples; ++sample) {
    Tensors states(biases.size());
    at::Tensor log_proposal = at::zeros({}, biases[0].options().dtype(at::kDouble));
    for (size_t layer = 1; layer < biases.size(); layer += 2) {
      states[layer] =
          ops::sigmoid_draw(odds[layer], key.fork(sample).fork(static_cast<int64_t>(layer)));
      log_proposal =
          log_proposal - ops::softplus_sum(at::where(states[layer] > 0, -odds[layer], odds[layer]));
    }
    log_weights.push_back(sum_out(links, biases, states, 1) - log_proposal);
  }
  return at::stack(log_weights).logsumexp(0) - std::log(samples);
}

}  // namespace

int64_t enumerated_units(const EnergyParameters& model) { return fewer_units(model.biases); }

double exact_log_partition(const EnergyParameters& model) {
  TORCH_CHECK(enumerated_units(model) <= kMostEnumeratedUnits, "an exact log Z would enumerate ",
              enumerated_units(model), " units and the limit is ", kMostEnumeratedUnits,
              "; estimate it with AIS (--method ais)");
  EnergyParameters wide = model.to(at::kDouble);
  wide.biases[0] = wide.biases[0].unsqueeze(0);
  return enumerate(Links(wide.weights), wide.biases).item<double>();
}

UnnormalizedLikelihood unnormalized_likelihood(const EnergyParameters& model,
                                               const at::Tensor& visible, int64_t samples,
                                               const std::optional<at::Generator>& generator) {
  TORCH_CHECK(samples >= 1, "expected at least 1 sample for each row, got ", samples);
  constexpr double kMostUnitVisits = 2e9;
  constexpr int64_t kProposalSteps = 30;
  const at::TensorList hidden = at::TensorList(model.biases).slice(1);
  const auto width = static_cast<double>(units_of_parity(hidden, 0) + units_of_parity(hidden, 1));
  const double visits =
      std::exp2(fewer_units(hidden)) * width * static_cast<double>(visible.size(0));
  const bool exact = hidden.size() == 1 || visits <= kMostUnitVisits;

  const EnergyParameters used = exact ? model.to(at::kDouble) : model;
  const Links links(at::TensorList(used.weights).slice(1));
  const RandomKey key = RandomKey::from(generator);
  Tensors parts;
  for (const at::Tensor& part : visible.split(kRowsAtOnce)) {
    // Clamping the visible layer leaves a stack of hidden layers, with a first bias for each row.
    const at::Tensor rows = part.to(used.biases[0].dtype());
    Tensors biases(used.biases.begin() + 1, used.biases.end());
    biases[0] = ops::product(rows, used.weights[0], biases[0]);
    const at::Tensor hidden_sum =
        exact ? enumerate(links, biases)
              : sample_sum(links, biases,
                           at::TensorList(mean_field(used, rows, kProposalSteps)).slice(1), samples,
                           key.fork(std::ssize(parts)));
    parts.push_back(hidden_sum + rows.mv(used.biases[0]));
  }
  return {at::cat(parts), exact};
}

}  // namespace bndbm
