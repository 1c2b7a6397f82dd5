#include "torch_ops/meta/arguments.h"

namespace bndbm::ops::meta {

namespace {

void check_fold(const Arguments& call, TensorList weights, TensorList biases, TensorList offsets,
                IntArrayRef normalized, TensorList norms, Reals epsilons) {
  call.expect_count("weights", weights.size(), biases.size() - 1);
  call.expect_count("tensors of norms", norms.size(), 4 * normalized.size());
  call.expect_count("epsilons", epsilons.size(), normalized.size());
  if (!offsets.empty()) {
    call.expect_like("offsets", offsets, biases);
  }
  size_t found = 0;
  for (int64_t layer = 0; layer < std::ssize(biases); ++layer) {
    const Size units = biases[layer].sym_numel();
    call.expect("biases", biases[layer], {units});
    if (layer > 0) {
      call.expect("weights", weights[layer - 1], {biases[layer - 1].sym_numel(), units});
    }
    if (found < normalized.size() && normalized[found] == layer) {
      for (const Tensor& part : norms.slice(4 * found++, 4)) {
        call.expect("norms", part, {units});
      }
    }
  }
  call.expect_count("normalized layers in rising order", found, normalized.size());
}

}  // namespace

std::tuple<Tensors, Tensors, Tensors> fold(TensorList weights, TensorList biases,
                                           TensorList offsets, IntArrayRef normalized,
                                           TensorList norms, Reals epsilons) {
  const Arguments call("fold", biases.at(0));
  check_fold(call, weights, biases, offsets, normalized, norms, epsilons);
  std::tuple<Tensors, Tensors, Tensors> results;
  auto& [scaled, new_biases, gains] = results;
  for (int64_t layer = 0; layer < std::ssize(biases); ++layer) {
    new_biases.push_back(call.result(biases[layer].sym_sizes()));
    if (layer > 0 && is_scaled(normalized, layer - 1)) {
      scaled.push_back(call.result(weights[layer - 1].sym_sizes()));
    }
  }
  for (const int64_t layer : normalized) {
    gains.push_back(call.result(biases[layer].sym_sizes()));
  }
  return results;
}

Tensors narrow_mean_field(const Tensor& signal, TensorList weights, TensorList biases,
                          TensorList starts, int64_t steps, bool /*guarded*/) {
  return mean_field(signal, weights, biases, starts, steps);
}

Tensors unfolded_mean_field(const Tensor& visible, TensorList weights, TensorList biases,
                            TensorList offsets, IntArrayRef normalized, TensorList norms,
                            Reals epsilons, TensorList starts, int64_t steps) {
  const Arguments call("unfolded_mean_field", visible);
  check_fold(call, weights, biases, offsets, normalized, norms, epsilons);
  call.expect_like("starts", starts, biases);
  return mean_field(product(visible, weights.at(0), {}), weights.slice(1), biases.slice(2),
                    starts.slice(2), steps);
}

std::tuple<Tensors, Tensors, Tensor> gibbs_beside(const Tensor& visible, TensorList states,
                                                  TensorList weights, TensorList biases,
                                                  IntArrayRef groups, int64_t sweeps, int64_t seed,
                                                  int64_t first_row) {
  auto [drawn, probabilities] =
      groups.empty()
          ? gibbs(states, weights, biases, sweeps, true, seed, first_row)
          : group_gibbs(states, weights, biases, groups, {}, sweeps, true, seed, first_row);
  return {std::move(drawn), std::move(probabilities), product(visible, weights[0], biases[1])};
}

Tensor centered_product(const Tensor& states, const Tensor& weight, const Tensor& bias,
                        const OptionalTensor& offset, const OptionalTensor& gain) {
  Tensor result = product(states, weight, bias);
  const Arguments call("centered_product", states);
  call.expect_if_given("offset", offset, {states.sym_size(1)});
  call.expect_if_given("gain", gain, {states.sym_size(1)});
  return result;
}

Tensors column_means(TensorList matrices, int64_t /*all_rows*/) {
  const Arguments call("column_means", matrices.at(0));
  Tensors means;
  for (const Tensor& matrix : matrices) {
    means.push_back(call.result({call.matrix("matrices", matrix).second}));
  }
  return means;
}

std::tuple<Tensor, Tensor> spread(const Tensor& values, const Tensor& centre,
                                  int64_t /*all_rows*/) {
  const Arguments call("spread", values);
  const Size units = call.matrix("values", values).second;
  call.expect("centre", centre, {units});
  return {call.result({units}), call.result({units})};
}

std::tuple<Tensors, Tensors> contrast(TensorList data, TensorList chains, TensorList offsets,
                                      int64_t /*all_rows*/, int64_t /*all_chains*/,
                                      bool /*narrow*/) {
  const Arguments call("contrast", data.at(0));
  call.expect_count("layers of chains", chains.size(), data.size());
  const Size rows = call.matrix("data", data[0]).first;
  const Size count = call.matrix("chains", chains[0]).first;
  Tensors units;
  Tensors pairs;
  for (size_t layer = 0; layer < data.size(); ++layer) {
    const Size size = call.matrix("data", data[layer]).second;
    call.expect("data", data[layer], {rows, size});
    call.expect("chains", chains[layer], {count, size});
    if (layer > 0) {
      pairs.push_back(call.result({units.back().sym_numel(), size}));
    }
    units.push_back(call.result({size}));
  }
  if (!offsets.empty()) {
    call.expect_like("offsets", offsets, units);
  }
  return {units, pairs};
}

Tensor scale_ascent(TensorList weights, TensorList pairs, const OptionalTensor& gain_below,
                    const OptionalTensor& gain_above, const Tensor& units, const Tensor& bias,
                    const Tensor& mean, const Tensor& variance, double /*epsilon*/) {
  const Arguments call("scale_ascent", units);
  call.expect_count("weights", weights.size(), std::clamp<size_t>(weights.size(), 1, 2));
  const auto [inputs, size] = call.matrix("weights", weights[0]);
  call.expect_if_given("gain_below", gain_below, {inputs});
  if (weights.size() == 2) {
    const Size outputs = call.matrix("weights", weights[1]).second;
    call.expect("weights", weights[1], {size, outputs});
    call.expect_if_given("gain_above", gain_above, {outputs});
  }
  call.expect_like("pairs", pairs, weights);
  for (const Tensor& own : {units, bias, mean, variance}) {
    call.expect("the layer's vectors", own, {size});
  }
  return call.result({size});
}

void pull_(const Tensor& ascent, const Tensor& parameter, double /*share*/, double /*pull*/,
           double /*target*/) {
  Arguments("pull_", ascent).expect("parameter", parameter, ascent.sym_sizes());
}

void ascend_all_(TensorList parameters, TensorList gradients, Reals rates, Reals decays) {
  const Arguments call("ascend_all_", parameters.at(0));
  call.expect_like("parameters", parameters, gradients);
  call.expect_like("gradients", gradients, parameters);
  call.expect_count("rates", rates.size(), parameters.size());
  call.expect_count("decays", decays.size(), parameters.size());
}

void track_(const Tensor& mean, const Tensor& variance, const Tensor& deviation,
            const Tensor& square, double /*momentum*/) {
  Arguments("track_", mean)
      .expect_like("statistics", {variance, deviation, square}, {mean, mean, mean});
}

Tensor orthogonalize(const Tensor& matrix) {
  const Arguments call("orthogonalize", matrix);
  call.matrix("matrix", matrix);
  return call.result(matrix.sym_sizes());
}

void keep_input_(const Tensor& weight, const Tensor& means, double /*least*/, double /*most*/,
                 double /*floor*/) {
  const Arguments call("keep_input_", weight);
  call.expect("means", means, {call.matrix("weight", weight).first});
}

void note_strays_(const Tensor& note, const Tensor& rows, IntArrayRef groups, double /*least*/,
                  double /*most*/, bool /*gaps*/, int64_t /*first_row*/) {
  TORCH_CHECK(rows.dim() == 2 && note.dim() == 0 && note.scalar_type() == at::kLong &&
                  note.device() == rows.device(),
              "bndbm::note_strays_: expected a matrix, and one int64 on its device");
  if (!groups.empty()) {
    Arguments::check_groups("note_strays_", groups, rows.sym_size(1));
  }
}

}  // namespace bndbm::ops::meta
