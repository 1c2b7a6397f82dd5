#include "src/engine/gaps.h"

#include <ATen/ATen.h>

namespace bndbm::engine {
namespace {

// A chain's probabilities are read so often.
constexpr int64_t kSweepsBetweenReadings = 4;

// The visible units by their groups, in which independent units are alone.
struct Grouping {
  explicit Grouping(const Machine& machine) {
    const at::IntArrayRef groups = machine.units[0]->groups();
    const at::Tensor& means = machine.means[0];
    const at::Tensor sizes =
        (groups.empty() ? at::ones({means.size(0)}, at::kLong) : at::tensor(groups))
            .to(means.device());
    firsts = sizes.cumsum(0) - sizes;
    owners = at::repeat_interleave(sizes);
    units = at::arange(owners.size(0), owners.options());
    is_lone = sizes.eq(1).index_select(0, owners);
  }

  at::Tensor firsts;  // The first unit of each group.
  at::Tensor owners;  // The group of each unit.
  at::Tensor units;
  at::Tensor is_lone;
};

struct Filling {
  at::Tensor rows;
  at::Tensor log_probability;  // Of what is now in a row's gaps, given what it had before.
};

// Fills one gap after another with its likeliest state, whose probability is the easiest to
// estimate. By the chain rule, a row's log-probability is that of the filled row less that of its
// filling.
Filling fill_all_but_one(const Machine& machine, const at::Tensor& visible, RandomKey key) {
  constexpr int64_t kSweeps = 480;
  const Grouping groups(machine);
  Filling filling{visible.clone(),
                  at::zeros({visible.size(0)}, visible.options().dtype(at::kDouble))};
  for (int64_t round = 0;; ++round) {
    const at::Tensor numbers =
        filling.rows.index_select(1, groups.firsts).isnan().sum(1).gt(1).nonzero().flatten();
    if (numbers.numel() == 0) {
      return filling;
    }
    const at::Tensor rows = filling.rows.index_select(0, numbers);
    const at::Tensor on = gap_probabilities(machine, rows, kSweeps, key.fork(round));
    const at::Tensor is_off = groups.is_lone & (on < 0.5);
    const auto [chance, unit] = (at::where(is_off, 1 - on, on) * rows.isnan()).max(1, true);
    filling.rows.index_copy_(0, numbers,
                             at::where(groups.owners == groups.owners.take(unit),
                                       (groups.units == unit) & ~is_off, rows));
    filling.log_probability.index_add_(0, numbers, chance.flatten().log().to(at::kDouble));
  }
}

at::Tensor sum_over_one_gap(const Machine& machine, const at::Tensor& visible,
                            std::optional<int64_t> samples, RandomKey key) {
  constexpr int64_t kStatesAtOnce = 2048;
  const at::Tensor gaps = visible.isnan();
  const at::Tensor all_off = visible.nan_to_num();
  // That is a state of a whole row, and of one whose gap is a lone unit.
  at::Tensor sums = hidden_sums(machine, all_off, samples, key.fork(0))
                        .masked_fill((gaps & ~Grouping(machine).is_lone).any(1), -INFINITY);
  int64_t parts = 0;
  for (const at::Tensor& places :
       gaps.any().item<bool>() ? gaps.nonzero().split(kStatesAtOnce) : Tensors()) {
    const at::Tensor rows = places.select(1, 0);
    const at::Tensor terms =
        hidden_sums(machine, all_off.index_select(0, rows).scatter_(1, places.slice(1, 1), 1),
                    samples, key.fork(++parts));
    const at::Tensor top = sums.scatter_reduce(0, rows, terms, "amax").nan_to_num();
    sums = (sums - top).exp().index_add(0, rows, (terms - top.index_select(0, rows)).exp()).log() +
           top;
  }
  return sums;
}

// By the chain rule again, with the gaps filled all at once. The density of that filling is its
// mean over the hidden states that chains find for the row.
at::Tensor sums_over_continuous_gaps(const Machine& machine, const at::Tensor& visible,
                                     std::optional<int64_t> samples, RandomKey key) {
  constexpr int64_t kChains = 8;
  constexpr int64_t kSweeps = 60;
  const at::Tensor numbers = visible.isnan().any(1).nonzero().flatten();
  const at::Tensor rows = visible.index_select(0, numbers);
  const at::Tensor gaps = rows.isnan();
  // A mean over several modes could lie between them, where no chain goes.
  const at::Tensor filled =
      at::where(gaps, annealed_chains(machine, rows, kSweeps, key.fork(0)).signal(0), rows);
  Tensors logs;
  for (int64_t chain = 1; chain <= kChains; ++chain) {
    Sweep chains = annealed_chains(machine, rows, kSweeps, key.fork(chain));
    for (int64_t sweep = 0; sweep < kSweeps; ++sweep) {
      chains.gibbs(1, key.fork(-chain).fork(sweep));
      logs.push_back(machine.units[0]->entropy((filled - chains.signal(0)) * gaps));
    }
  }
  const at::Tensor of_filling = at::stack(logs).logsumexp(0) - std::log(logs.size());
  return hidden_sums(machine, visible.index_copy(0, numbers, filled), samples,
                     key.fork(kChains + 1))
      .index_add_(0, numbers, of_filling.to(at::kDouble), -1);
}

}  // namespace

bool has_gaps(const Machine& machine, const at::Tensor& visible) {
  return machine.takes_gaps && (!visible.is_cpu() || std::isnan(visible.sum().item<double>()));
}

Sweep annealed_chains(const Machine& machine, const at::Tensor& visible, int64_t sweeps,
                      RandomKey key) {
  const SweepOptions options{{.masks = {~visible.isnan()}}};
  Tensors states = machine.initial_states(visible.size(0), key.fork(0));
  states[0] = at::where(options.evidence.masks[0], visible, states[0]);
  const int64_t stages = std::min<int64_t>(sweeps, 20);
  for (int64_t stage = 1; stage <= stages; ++stage) {
    const double share = static_cast<double>(stage) / static_cast<double>(stages);
    const Machine warm = machine.has_energy() ? machine.tempered(std::sqrt(share)) : machine;
    const int64_t count = sweeps * stage / stages - sweeps * (stage - 1) / stages;
    states = Sweep(warm, states, options).gibbs(count, key.fork(stage)).states();
  }
  return {machine, states, options};
}

at::Tensor chain_average(const Machine& machine, Sweep& chains, int64_t sweeps, RandomKey key) {
  at::Tensor total = at::zeros_like(chains.states()[0]);
  int64_t readings = 0;
  for (int64_t done = 0; done < sweeps; done += kSweepsBetweenReadings, ++readings) {
    chains.gibbs(std::min(kSweepsBetweenReadings, sweeps - done), key.fork(done));
    total += machine.units[0]->mean(chains.signal(0));
  }
  return total / readings;
}

at::Tensor gap_probabilities(const Machine& machine, const at::Tensor& visible, int64_t sweeps,
                             RandomKey key) {
  constexpr int64_t kChainsForARow = 8;
  const at::Tensor numbers = visible.isnan().any(1).nonzero().flatten();
  const at::Tensor rows = visible.index_select(0, numbers);
  at::Tensor total = at::zeros_like(rows);
  for (int64_t chain = 0; chain < kChainsForARow && rows.size(0) > 0; ++chain) {
    const int64_t own = std::max<int64_t>(sweeps / kChainsForARow, 1);
    Sweep chains = annealed_chains(machine, rows, own / 2, key.fork(2 * chain));
    total += chain_average(machine, chains, own - own / 2, key.fork(2 * chain + 1));
  }
  return visible.index_copy(0, numbers, at::where(rows.isnan(), total / kChainsForARow, rows));
}

UnnormalizedLikelihood sums_with_gaps(const Machine& machine, const at::Tensor& visible,
                                      std::optional<int64_t> samples, RandomKey key) {
  if (!has_gaps(machine, visible)) {
    return {hidden_sums(machine, visible, samples, key), !samples};
  }
  if (machine.units[0]->is_continuous()) {
    return {sums_over_continuous_gaps(machine, visible, samples, key),
            !samples && !visible.isnan().any().item<bool>()};
  }
  const Filling filling = fill_all_but_one(machine, visible, key.fork(0));
  return {sum_over_one_gap(machine, filling.rows, samples, key.fork(1)) - filling.log_probability,
          !samples && filling.rows.isnan().equal(visible.isnan())};
}

// A gap holds the means, whose entropy cancels their term.
at::Tensor independent_log_probability(const Units& units, const at::Tensor& means,
                                       const at::Tensor& visible) {
  const at::Tensor signal = units.signal_for(units.inside(means.to(at::kDouble))).unsqueeze(0);
  const at::Tensor filled = at::where(visible.isnan(), units.mean(signal), visible);
  return filled.mv(signal[0]) + units.entropy(filled) - units.log_normalizer(signal);
}

Tensors infer_with_draws(const Machine& machine, const at::Tensor& visible, int64_t passes,
                         bool narrow, RandomKey key) {
  if (!has_gaps(machine, visible)) {
    return infer(machine, visible, passes, narrow_if(narrow));
  }
  const at::Tensor known = ~visible.isnan();
  Tensors states = infer(machine, at::where(known, visible, machine.means[0]), 1);
  for (int64_t layer = 0; layer < std::ssize(states); ++layer) {
    states[layer] = machine.units[layer]->draw_at(states[layer], key.fork(0).fork(layer));
  }
  states[0] = at::where(known, visible, states[0]);
  Sweep chains(machine, states, {.evidence = {.masks = {known}}, .rounding = narrow_if(narrow)});
  return infer(machine, chains.gibbs(passes, key.fork(1)).states()[0], passes, narrow_if(narrow));
}

}  // namespace bndbm::engine
