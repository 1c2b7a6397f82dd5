// The fold, gradients, statistics and updates as jobs.
#include <torch/library.h>

#include "torch_ops/cuda/call.h"

namespace bndbm::ops::cuda {
namespace {

float single(double value) { return static_cast<float>(value); }

std::tuple<Tensors, Tensors, Tensors> fold(TensorList weights, TensorList biases,
                                           TensorList offsets, IntArrayRef normalized,
                                           TensorList norms, Reals epsilons) {
  if (!all_fit(biases) || biases.size() > kMostLayers) {
    return reference::fold(weights, biases, offsets, normalized, norms, epsilons);
  }
  auto results = meta::fold(weights, biases, offsets, normalized, norms, epsilons);
  const auto& [scaled, new_biases, gains] = results;
  Call call(biases[0]);
  Fold job{};
  for (int next = 0; job.count < std::ssize(biases); ++job.count) {
    const int index = job.count;
    Fold::Layer& layer = job.layers[index];
    layer.units = static_cast<int>(biases[index].size(0));
    layer.bias = call.dense(biases[index]);
    layer.offset = offsets.empty() ? nullptr : call.dense(offsets[index]);
    layer.folded_bias = Call::output(new_biases[index]);
    if (index > 0) {
      layer.weight = Call::matrix(weights[index - 1]);
      layer.folded_weight =
          is_scaled(normalized, index - 1) ? Call::output(scaled[next++]) : nullptr;
    }
  }
  for (size_t index = 0; index < normalized.size(); ++index) {
    Fold::Layer& layer = job.layers[normalized[index]];
    layer.scale = call.dense(norms[4 * index]);
    layer.shift = call.dense(norms[4 * index + 1]);
    layer.mean = call.dense(norms[4 * index + 2]);
    layer.variance = call.dense(norms[4 * index + 3]);
    layer.epsilon = single(epsilons[index]);
    layer.gains = Call::output(gains[index]);
  }
  call.run(job);
  return results;
}

Tensor centered_product(const Tensor& states, const Tensor& weight, const Tensor& bias,
                        const OptionalTensor& offset, const OptionalTensor& gain) {
  Tensor result = meta::centered_product(states, weight, bias, offset, gain);
  if (!all_fit({states, weight}) || !suits_tiles(states.size(0) * weight.numel())) {
    return reference::centered_product(states, weight, bias, offset, gain);
  }
  Call call(states);
  call.run(Product{Call::matrix(states), Call::matrix(weight), Call::output(result),
                   Call::rows_of(bias, states.size(0)), call.dense(offset), call.dense(gain)});
  return result;
}

std::tuple<Tensor, Tensor> margins(const Tensor& weight, const Tensor& below, const Tensor& above) {
  if (!all_fit(weight)) {
    return reference::margins(weight, below, above);
  }
  auto [to_below, to_above] = meta::margins(weight, below, above);
  Call call(weight);
  const Matrix matrix = Call::matrix(weight);
  call.run(ColumnSums{2,
                      {{matrix.transposed(), Call::output(to_below), call.dense(above)},
                       {matrix, Call::output(to_above), call.dense(below)}}});
  return {to_below, to_above};
}

Tensors column_means(TensorList matrices, int64_t all_rows) {
  if (!all_fit(matrices) || matrices.size() > kMostLayers) {
    return reference::column_means(matrices, all_rows);
  }
  Tensors means = meta::column_means(matrices, all_rows);
  const Call call(matrices[0]);
  ColumnSums job{};
  for (; job.count < std::ssize(means); ++job.count) {
    job.parts[job.count] = {Call::matrix(matrices[job.count]), Call::output(means[job.count]),
                            nullptr, 1.0F / static_cast<float>(all_rows)};
  }
  call.run(job);
  return means;
}

std::tuple<Tensor, Tensor> spread(const Tensor& values, const Tensor& centre, int64_t all_rows) {
  if (!all_fit(values)) {
    return reference::spread(values, centre, all_rows);
  }
  auto [deviation, square] = meta::spread(values, centre, all_rows);
  Call call(values);
  const auto part = [&](const Tensor& sums, bool squares) {
    return ColumnSums::Part{Call::matrix(values),
                            Call::output(sums),
                            nullptr,
                            1.0F / static_cast<float>(all_rows),
                            call.dense(centre),
                            squares};
  };
  call.run(ColumnSums{2, {part(deviation, false), part(square, true)}});
  return {deviation, square};
}

std::tuple<Tensors, Tensors> contrast(TensorList data, TensorList chains, TensorList offsets,
                                      int64_t all_rows, int64_t all_chains, bool narrow) {
  auto [units, pairs] = meta::contrast(data, chains, offsets, all_rows, all_chains, narrow);
  int64_t volume = 0;
  for (const Tensor& sums : pairs) {
    volume += sums.numel() * (data[0].size(0) + chains[0].size(0));
  }
  // The reference kernel would add a dozen small launches to those of cuBLAS.
  if (!all_fit(data) || !all_fit(chains) || data.size() > kMostLayers || !suits_tiles(volume / 4)) {
    return reference::contrast(data, chains, offsets, all_rows, all_chains, narrow);
  }
  Call call(data[0]);
  Contrast job{0, 1.0F / static_cast<float>(all_rows), -1.0F / static_cast<float>(all_chains), {}};
  for (; job.count < std::ssize(data); ++job.count) {
    const int index = job.count;
    job.layers[index] = {Call::matrix(data[index]), Call::matrix(chains[index]),
                         offsets.empty() ? nullptr : call.dense(offsets[index]),
                         Call::output(units[index]),
                         index == 0 ? nullptr : Call::output(pairs[index - 1])};
  }
  call.run(job);
  return {units, pairs};
}

Tensor scale_ascent(TensorList weights, TensorList pairs, const OptionalTensor& gain_below,
                    const OptionalTensor& gain_above, const Tensor& units, const Tensor& bias,
                    const Tensor& mean, const Tensor& variance, double epsilon) {
  if (!all_fit(weights)) {
    return reference::scale_ascent(weights, pairs, gain_below, gain_above, units, bias, mean,
                                   variance, epsilon);
  }
  Tensor ascent = meta::scale_ascent(weights, pairs, gain_below, gain_above, units, bias, mean,
                                     variance, epsilon);
  Call call(units);
  ScaleAscent job{static_cast<int>(weights.size()),
                  {{Call::matrix(weights[0]), Call::matrix(pairs[0]), call.dense(gain_below)}},
                  call.dense(units),
                  call.dense(bias),
                  call.dense(mean),
                  call.dense(variance),
                  single(epsilon),
                  Call::output(ascent)};
  if (weights.size() == 2) {
    job.sides[1] = {Call::matrix(weights[1]).transposed(), Call::matrix(pairs[1]).transposed(),
                    call.dense(gain_above)};
  }
  call.run(job);
  return ascent;
}

void pull_(const Tensor& ascent, const Tensor& parameter, double share, double pull,
           double target) {
  if (!all_writable(ascent)) {
    reference::pull_(ascent, parameter, share, pull, target);
    return;
  }
  meta::pull_(ascent, parameter, share, pull, target);
  Call call(ascent);
  call.run(Pull{ascent.numel(), Call::output(ascent), call.dense(parameter), single(share),
                single(pull), single(target)});
}

void ascend_(const Tensor& parameter, const Tensor& gradient, const OptionalTensor& velocity,
             double rate, double momentum, double decay) {
  if (!all_writable({parameter, velocity.value_or(parameter)})) {
    reference::ascend_(parameter, gradient, velocity, rate, momentum, decay);
    return;
  }
  meta::ascend_(parameter, gradient, velocity, rate, momentum, decay);
  Call call(parameter);
  call.run(Ascend{1,
                  {{parameter.numel(),
                    Call::output(parameter),
                    call.dense(gradient),
                    velocity ? Call::output(*velocity) : nullptr,
                    {single(rate), single(momentum), single(decay)}}}});
}

void ascend_all_(TensorList parameters, TensorList gradients, Reals rates, Reals decays) {
  if (!all_writable(parameters) || parameters.size() > Ascend::kMostParts) {
    reference::ascend_all_(parameters, gradients, rates, decays);
    return;
  }
  meta::ascend_all_(parameters, gradients, rates, decays);
  Call call(parameters[0]);
  Ascend job{};
  for (; job.count < std::ssize(parameters); ++job.count) {
    const int index = job.count;
    job.parts[index] = {parameters[index].numel(),
                        Call::output(parameters[index]),
                        call.dense(gradients[index]),
                        nullptr,
                        {single(rates[index]), 0, single(decays[index])}};
  }
  call.run(job);
}

void track_(const Tensor& mean, const Tensor& variance, const Tensor& deviation,
            const Tensor& square, double momentum) {
  if (!all_writable({mean, variance})) {
    reference::track_(mean, variance, deviation, square, momentum);
    return;
  }
  meta::track_(mean, variance, deviation, square, momentum);
  Call call(mean);
  call.run(Track{mean.numel(), Call::output(mean), Call::output(variance), call.dense(deviation),
                 call.dense(square), single(momentum)});
}

// Products on memory of their own never change their arguments, so one graph replays them all.
struct NewtonSchulz {
  explicit NewtonSchulz(const Tensor& like) {
    const int64_t side = like.size(1);
    for (const int64_t rows : {like.size(0), like.size(0), side, side}) {
      memory.push_back(at::empty({rows, side}, like.options()));
    }
    const Matrix gram = Call::matrix(memory[2]);
    std::vector<Job> jobs;
    for (int step = 0; step < element::kNewtonSchulzSteps; ++step) {
      const Matrix now = Call::matrix(memory[step % 2]);
      last = {now, Call::matrix(memory[3]), Call::output(memory[1 - step % 2])};
      jobs.insert(jobs.end(), {Product{now.transposed(), now, Call::output(memory[2])},
                               Product{.left = gram,
                                       .right = gram,
                                       .result = Call::output(memory[3]),
                                       .bias = gram,
                                       .scale = single(element::kQuinticFactor),
                                       .bias_scale = single(element::kCubicFactor),
                                       .diagonal = single(element::kLinearFactor)},
                               last});
    }
    jobs.pop_back();
    all_but_last = record(jobs);
  }

  Tensors memory;  // The first holds the start.
  std::function<void(void*)> all_but_last;
  Product last{};
};

Tensor orthogonalize(const Tensor& matrix) {
  Tensor result = meta::orthogonalize(matrix);
  if (!all_fit(matrix) || !suits_tiles(matrix.numel() * matrix.size(1))) {
    return reference::orthogonalize(matrix);
  }
  Call call(matrix);
  const auto& steps = call.kept<NewtonSchulz>(matrix.sizes(), [&] { return NewtonSchulz(matrix); });
  float* squares = Call::output(steps.memory[2]);
  call.run(ColumnSums{1, {{.values = Call::matrix(matrix), .sums = squares, .squares = true}}});
  call.run(OverNorm{Call::matrix(matrix), squares, Call::output(steps.memory[0])});
  steps.all_but_last(call.stream());
  call.run(Product{steps.last.left, steps.last.right, Call::output(result)});
  return result;
}

void keep_input_(const Tensor& weight, const Tensor& means, double least, double most,
                 double floor) {
  if (!all_writable(weight) || weight.size(0) > INT_MAX / kStrip) {
    reference::keep_input_(weight, means, least, most, floor);
    return;
  }
  meta::keep_input_(weight, means, least, most, floor);
  Call call(weight);
  const Matrix own = Call::matrix(weight);
  call.run(KeepInput{Call::output(weight), own.rows, own.columns, call.dense(means), single(least),
                     single(most), single(floor)});
}

}  // namespace

TORCH_LIBRARY_IMPL(bndbm, CUDA, library) {
  library.impl("_fold", fold);
  library.impl("_centered_product", centered_product);
  library.impl("margins", margins);
  library.impl("_column_means", column_means);
  library.impl("_spread", spread);
  library.impl("_contrast", contrast);
  library.impl("_scale_ascent", scale_ascent);
  library.impl("_pull_", pull_);
  library.impl("ascend_", ascend_);
  library.impl("_ascend_all_", ascend_all_);
  library.impl("_track_", track_);
  library.impl("_orthogonalize", orthogonalize);
  library.impl("_keep_input_", keep_input_);
}

}  // namespace bndbm::ops::cuda
