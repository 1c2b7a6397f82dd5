// Draws, signals, mean-field and chains as jobs. What jobs do not suit goes to the reference
// kernel, whose products are cuBLAS calls.
#include <torch/library.h>

#include "torch_ops/cuda/call.h"

namespace bndbm::ops::cuda {
namespace {

Tensor drawn(const Tensor& input, bool is_signal, IntArrayRef groups, RandomKey key,
             const Tensor& states) {
  Call call(input);
  call.run(Draw{Call::matrix(input), is_signal, call.groups(groups, input.size(1)), key.seed,
                key.first_row, Call::output(states)});
  return states;
}

template <bool kIsSignal>
Tensor draw(const Tensor& input, int64_t seed, int64_t first_row) {
  return all_fit(input)
             ? drawn(input, kIsSignal, {}, {seed, first_row}, meta::draw(input, seed, first_row))
             : (kIsSignal ? reference::sigmoid_draw : reference::draw)(input, seed, first_row);
}

Tensor group_draw(const Tensor& input, IntArrayRef groups, int64_t seed, int64_t first_row) {
  return all_fit(input) ? drawn(input, false, groups, {seed, first_row},
                                meta::group_draw(input, groups, seed, first_row))
                        : reference::group_draw(input, groups, seed, first_row);
}

Tensor uniform(const Tensor& like, int64_t seed, int64_t first_row) {
  if (!all_fit(like)) {
    return reference::uniform(like, seed, first_row);
  }
  Tensor numbers = meta::draw(like, seed, first_row);
  const Call call(like);
  call.run(Uniform{like.numel(), like.size(1), seed, first_row, Call::output(numbers)});
  return numbers;
}

Tensor softplus_sum(const Tensor& signal) {
  if (!all_fit(signal)) {
    return reference::softplus_sum(signal);
  }
  Tensor sums = meta::softplus_sum(signal);
  Call call(signal);
  call.run(LogNormalizers{Call::matrix(signal), call.groups({}, signal.size(1)),
                          Call::output<double>(sums), nullptr});
  return sums;
}

std::tuple<Tensor, Tensor> group_softmax(const Tensor& signal, IntArrayRef groups) {
  if (!all_fit(signal)) {
    return reference::group_softmax(signal, groups);
  }
  auto [means, sums] = meta::group_softmax(signal, groups);
  Call call(signal);
  call.run(LogNormalizers{Call::matrix(signal), call.groups(groups, signal.size(1)),
                          Call::output<double>(sums), Call::output(means)});
  return {means, sums};
}

void note_strays_(const Tensor& note, const Tensor& rows, IntArrayRef groups, double least,
                  double most, bool gaps, int64_t first_row) {
  if (!all_fit(rows)) {
    reference::note_strays_(note, rows, groups, least, most, gaps, first_row);
    return;
  }
  meta::note_strays_(note, rows, groups, least, most, gaps, first_row);
  Call call(rows);
  call.run(NoteStrays{Call::matrix(rows), call.groups(groups, rows.size(1)),
                      static_cast<float>(least), static_cast<float>(most), gaps, first_row,
                      Call::output<int64_t>(note)});
}

Tensor product(const Tensor& states, const Tensor& weight, const OptionalTensor& bias) {
  Tensor result = meta::product(states, weight, bias);
  if (!all_fit({states, weight}) || !suits_tiles(states.size(0) * weight.numel())) {
    return reference::product(states, weight, bias);
  }
  const Call call(states);
  call.run(Product{Call::matrix(states), Call::matrix(weight), Call::output(result),
                   bias ? Call::rows_of(*bias, states.size(0)) : Matrix()});
  return result;
}

// A block for each row reads the weights once for each row, where cuBLAS reads them once for many.
// That pays while the launches that it saves would cost more: as long as a multiprocessor has no
// more than `most` weights to get through, with an `overhead` of so many for each of its rows.
bool pays(int64_t rows, TensorList weights, int64_t overhead, int64_t most) {
  int64_t work = overhead;
  for (const Tensor& weight : weights) {
    work += weight.numel();
  }
  return pieces(rows, count_multiprocessors()) * work <= most;
}

Tensors mean_field(const Tensor& signal, TensorList weights, TensorList biases, TensorList starts,
                   int64_t steps) {
  Tensors values = meta::mean_field(signal, weights, biases, starts, steps);
  Call call(signal);
  if (all_fit(values) && values.size() <= kMostLayers &&
      pays(signal.size(0), weights, 20'000, 300'000)) {
    MeanField job{};
    job.steps = weights.empty() ? 1 : steps;
    for (const Tensor& own : values) {
      const int below = job.count - 1;
      const auto units = static_cast<int>(own.size(1));
      job.layers[job.count++] = {units,
                                 job.all_units,
                                 Call::rows_of(below < 0 ? signal : biases[below], signal.size(0)),
                                 below < 0 ? Matrix() : Call::matrix(weights[below]),
                                 below < 0 ? nullptr : call.dense(starts[below]),
                                 Call::output(own)};
      job.all_units += pieces(units, 4) * 4;
      job.widest = std::max(job.widest, units);
    }
    if (job.shared_bytes() <= most_shared_bytes()) {
      call.run(job);
      return values;
    }
  }
  return reference::mean_field(signal, weights, biases, starts, steps);
}

// One launch of chains, from `states` to `results`.
class ChainsCall : public Call {
 public:
  ChainsCall(TensorList states, TensorList weights, TensorList biases, TensorList results)
      : Call(states[0]), weights_(weights) {
    if (!all_fit(states) || states.size() > kMostLayers ||
        !pays(states[0].size(0), weights, 150'000, 5'000'000)) {
      return;
    }
    for (; job.count < std::ssize(states); ++job.count) {
      Chains::Layer& layer = job.layers[job.count];
      layer.first = job.all_units;
      layer.start = matrix(states[job.count]);
      layer.bias = dense(biases[job.count]);
      layer.states = output(results[job.count]);
      job.all_units += layer.start.columns;
      job.widest = std::max(job.widest, layer.start.columns);
    }
  }

  // Returns false, and does nothing, if the job does not suit these layers.
  bool sweep(IntArrayRef sizes, int64_t sweeps, RandomKey key) {
    if (job.count == 0 || job.shared_bytes() > most_shared_bytes()) {
      return false;
    }
    job.groups = groups(sizes, job.layers[0].start.columns);
    job.sweeps = sweeps;
    job.seed = key.seed;
    job.first_row = key.first_row;
    Transpose turning{};
    Tensors turned;
    for (const Tensor& weight : weights_) {
      const int index = turning.count++;
      turned.push_back(at::empty({weight.size(1), weight.size(0)}, weight.options()));
      job.layers[index].up = turning.from[index] = matrix(weight);
      job.layers[index + 1].down = matrix(turned.back());
      turning.to[index] = output(turned.back());
    }
    run(turning);
    run(job);
    return true;
  }

  Chains job{};

 private:
  TensorList weights_;
};

bool run_gibbs(TensorList states, TensorList weights, TensorList biases, IntArrayRef groups,
               const OptionalTensor& held, int64_t sweeps, RandomKey key,
               const std::tuple<Tensors, Tensors>& results) {
  ChainsCall call(states, weights, biases, std::get<0>(results));
  for (int layer = 1; layer < call.job.count; layer += 2) {
    call.job.layers[layer].probabilities = Call::output(std::get<1>(results)[layer / 2]);
  }
  call.job.held = call.dense<bool>(held);
  return call.sweep(groups, sweeps, key);
}

std::tuple<Tensors, Tensors> gibbs(TensorList states, TensorList weights, TensorList biases,
                                   int64_t sweeps, bool narrow, int64_t seed, int64_t first_row) {
  const auto results = meta::gibbs(states, weights, biases, sweeps, narrow, seed, first_row);
  return run_gibbs(states, weights, biases, {}, {}, sweeps, {seed, first_row}, results)
             ? results
             : reference::gibbs(states, weights, biases, sweeps, narrow, seed, first_row);
}

std::tuple<Tensors, Tensors> group_gibbs(TensorList states, TensorList weights, TensorList biases,
                                         IntArrayRef groups, const OptionalTensor& held,
                                         int64_t sweeps, bool narrow, int64_t seed,
                                         int64_t first_row) {
  const auto results =
      meta::group_gibbs(states, weights, biases, groups, held, sweeps, narrow, seed, first_row);
  return run_gibbs(states, weights, biases, groups, held, sweeps, {seed, first_row}, results)
             ? results
             : reference::group_gibbs(states, weights, biases, groups, held, sweeps, narrow, seed,
                                      first_row);
}

std::tuple<Tensors, Tensor> anneal(TensorList states, TensorList weights, TensorList biases,
                                   TensorList bases, IntArrayRef groups, const Tensor& betas,
                                   int64_t first_sweep, int64_t seed, int64_t first_row) {
  auto [results, log_weights] =
      meta::anneal(states, weights, biases, bases, groups, betas, first_sweep, seed, first_row);
  ChainsCall call(states, weights, biases, results);
  if (call.job.count > 0) {
    for (int layer = 0; layer < call.job.count; ++layer) {
      call.job.layers[layer].base = call.dense(bases[layer]);
    }
    call.job.first_sweep = first_sweep;
    call.job.betas = call.dense(betas);
    call.job.log_weights = Call::output<double>(log_weights);
  }
  if (call.sweep(groups, betas.size(0) - 1, {seed, first_row})) {
    return {results, log_weights};
  }
  return reference::anneal(states, weights, biases, bases, groups, betas, first_sweep, seed,
                           first_row);
}

}  // namespace

TORCH_LIBRARY_IMPL(bndbm, CUDA, library) {
  library.impl("draw", draw<false>);
  library.impl("sigmoid_draw", draw<true>);
  library.impl("group_draw", group_draw);
  library.impl("_uniform", uniform);
  library.impl("softplus_sum", softplus_sum);
  library.impl("group_softmax", group_softmax);
  library.impl("_note_strays_", note_strays_);
  library.impl("product", product);
  library.impl("sparse_product", product);
  library.impl("mean_field", mean_field);
  library.impl("gibbs", gibbs);
  library.impl("group_gibbs", group_gibbs);
  library.impl("_anneal", anneal);
}

}  // namespace bndbm::ops::cuda
