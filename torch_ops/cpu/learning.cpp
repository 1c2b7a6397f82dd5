// As kernels.cpp, for those ops of learning.h that have vector kernels of their own.
#include "torch_ops/learning.h"

#include <torch/library.h>

#include "torch_ops/cpu/inputs.h"
#include "torch_ops/cpu/threads.h"

namespace bndbm::ops::cpu {
namespace {

// With fewer weights than this, rounding them saves no time.
constexpr int64_t kFewestNarrowWeights = 2048;

int64_t count_weights(TensorList weights) {
  int64_t count = 0;
  for (const Tensor& weight : weights) {
    count += weight.numel();
  }
  return count;
}

// A layer's signal is bias + gain * what its neighbours send.
struct Affine {
  std::vector<float> gain;
  std::vector<float> bias;
};

std::vector<Affine> affine_layers(TensorList biases, IntArrayRef normalized, TensorList norms,
                                  Reals epsilons) {
  Inputs inputs;
  std::vector<Affine> layers = c10::fmap(biases, [&](const Tensor& bias) {
    const float* values = inputs.vector(bias);
    return Affine{std::vector<float>(bias.numel(), 1), {values, values + bias.numel()}};
  });
  for (size_t index = 0; index < normalized.size(); ++index) {
    const std::vector<const float*> norm = inputs.vectors(norms.slice(4 * index, 4));
    auto& [gain, bias] = layers[normalized[index]];
    for (size_t unit = 0; unit < gain.size(); ++unit) {
      gain[unit] = norm[0][unit] / std::sqrt(norm[3][unit] + static_cast<float>(epsilons[index]));
      bias[unit] = norm[1][unit] + gain[unit] * (bias[unit] - norm[2][unit]);
    }
  }
  return layers;
}

// The threads split the rows as those that update and round them do.
void scale(Input weight, const float* below, const float* above, Output scaled) {
  parallel(weight.rows, weight.columns, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      std::transform(weight.row(row), weight.row(row + 1), above, scaled.row(row),
                     [gain = below[row]](float one, float other) { return one * other * gain; });
    }
  });
}

std::tuple<Tensors, Tensors, Tensors> fold(TensorList weights, TensorList biases,
                                           TensorList offsets, IntArrayRef normalized,
                                           TensorList norms, Reals epsilons) {
  if (!all_tuned(biases)) {
    return reference::fold(weights, biases, offsets, normalized, norms, epsilons);
  }
  auto results = meta::fold(weights, biases, offsets, normalized, norms, epsilons);
  const auto& [scaled, new_biases, gains] = results;
  const std::vector<Affine> layers = affine_layers(biases, normalized, norms, epsilons);
  const Tensors folded = with_scaled(weights, normalized, scaled);
  Inputs inputs;
  auto sent =
      c10::fmap(layers, [](const Affine& one) { return std::vector<float>(one.bias.size()); });
  for (int64_t layer = 0; layer < std::ssize(weights); ++layer) {
    if (is_scaled(normalized, layer)) {
      scale(inputs.matrix(weights[layer]), layers[layer].gain.data(), layers[layer + 1].gain.data(),
            output(folded[layer]));
    }
    if (!offsets.empty()) {
      run_margins({inputs.matrix(folded[layer]), inputs.vector(offsets[layer]),
                   inputs.vector(offsets[layer + 1]), sent[layer].data(), sent[layer + 1].data()});
    }
  }
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    std::ranges::transform(layers[layer].bias, sent[layer], new_biases[layer].data_ptr<float>(),
                           std::minus());
  }
  for (size_t index = 0; index < gains.size(); ++index) {
    std::ranges::copy(layers[normalized[index]].gain, gains[index].data_ptr<float>());
  }
  return results;
}

Tensors narrow_mean_field(const Tensor& signal, TensorList weights, TensorList biases,
                          TensorList starts, int64_t steps, bool guarded) {
  if (!all_tuned({signal}) || !all_tuned(weights) ||
      count_weights(weights) < kFewestNarrowWeights) {
    return reference::narrow_mean_field(signal, weights, biases, starts, steps, guarded);
  }
  Tensors values = meta::narrow_mean_field(signal, weights, biases, starts, steps, guarded);
  Inputs inputs;
  run_narrow_mean_field({inputs.matrix(signal), inputs.matrices(weights), inputs.vectors(biases),
                         inputs.vectors(starts), steps, c10::fmap(values, output)},
                        guarded);
  return values;
}

Tensors unfolded_mean_field(const Tensor& visible, TensorList weights, TensorList biases,
                            TensorList offsets, IntArrayRef normalized, TensorList norms,
                            Reals epsilons, TensorList starts, int64_t steps) {
  if (!all_tuned({visible}) || !all_tuned(weights)) {
    return reference::unfolded_mean_field(visible, weights, biases, offsets, normalized, norms,
                                          epsilons, starts, steps);
  }
  Tensors values = meta::unfolded_mean_field(visible, weights, biases, offsets, normalized, norms,
                                             epsilons, starts, steps);
  Inputs inputs;
  FewRowsCall call{
      inputs.matrix(visible), inputs.matrices(weights), {}, steps, c10::fmap(values, output)};
  std::vector<Affine> affine = affine_layers(biases, normalized, norms, epsilons);
  for (size_t layer = 0; layer < biases.size(); ++layer) {
    call.layers.push_back({std::move(affine[layer].gain), std::move(affine[layer].bias),
                           offsets.empty() ? nullptr : inputs.vector(offsets[layer]),
                           inputs.vector(starts[layer])});
  }
  run_few_rows(call);
  return values;
}

std::tuple<Tensors, Tensors, Tensor> gibbs_beside(const Tensor& visible, TensorList states,
                                                  TensorList weights, TensorList biases,
                                                  IntArrayRef groups, int64_t sweeps, int64_t seed,
                                                  int64_t first_row) {
  if (all_tuned(states) && all_tuned({visible})) {
    auto [drawn, probabilities, signal] =
        meta::gibbs_beside(visible, states, weights, biases, groups, sweeps, seed, first_row);
    Inputs inputs;
    if (run_gibbs({inputs.matrices(states), inputs.matrices(weights), inputs.vectors(biases),
                   sweeps, /*narrow=*/true, seed, first_row, c10::fmap(drawn, output),
                   c10::fmap(probabilities, output), groups, nullptr, inputs.matrix(visible),
                   output(signal)})) {
      return {drawn, probabilities, signal};
    }
  }
  return reference::gibbs_beside(visible, states, weights, biases, groups, sweeps, seed, first_row);
}

std::tuple<Tensors, Tensors> contrast(TensorList data, TensorList chains, TensorList offsets,
                                      int64_t all_rows, int64_t all_chains, bool narrow) {
  // The reference kernel has exact tables for binary states.
  if (!narrow || data.size() < 2 || !all_tuned(data) || !all_tuned(chains)) {
    return reference::contrast(data, chains, offsets, all_rows, all_chains, narrow);
  }
  auto [units, pairs] = meta::contrast(data, chains, offsets, all_rows, all_chains, narrow);
  Inputs inputs;
  const auto zeros = [](const Tensor& like) { return like.new_zeros(like.sizes()); };
  const auto centres = inputs.vectors(offsets.empty() ? c10::fmap(units, zeros) : offsets.vec());
  for (size_t layer = 0; layer < pairs.size(); ++layer) {
    const auto side = [&](TensorList states, int64_t count) -> ContrastCall::Side {
      return {inputs.matrix(states[layer]), inputs.matrix(states[layer + 1]),
              1 / static_cast<float>(count)};
    };
    const ContrastCall call{{side(data, all_rows), side(chains, -all_chains)},
                            centres[layer],
                            centres[layer + 1],
                            output(pairs[layer]),
                            layer == 0 ? units[0].data_ptr<float>() : nullptr,
                            units[layer + 1].data_ptr<float>()};
    // Only the lowest layer's states are binary.
    const bool rounds = layer == 0 && pairs[0].numel() >= kFewestNarrowWeights;
    if (!rounds || !run_narrow_contrast(call)) {
      run_contrast(call);
    }
  }
  return {units, pairs};
}

void note_strays_(const Tensor& note, const Tensor& rows, IntArrayRef groups, double least,
                  double most, bool gaps, int64_t first_row) {
  meta::note_strays_(note, rows, groups, least, most, gaps, first_row);
  if (!all_tuned({rows}) || groups.empty() ||
      !run_rows_fit(Inputs().matrix(rows), groups, static_cast<float>(least),
                    static_cast<float>(most), gaps)) {
    reference::note_strays_(note, rows, groups, least, most, gaps, first_row);
  }
}

}  // namespace

TORCH_LIBRARY_IMPL(bndbm, CPU, library) {
  library.impl("_narrow_mean_field", narrow_mean_field);
  library.impl("_unfolded_mean_field", unfolded_mean_field);
  library.impl("_gibbs_beside", gibbs_beside);
  library.impl("_note_strays_", note_strays_);
  library.impl("_fold", fold);
  library.impl("_contrast", contrast);
}

}  // namespace bndbm::ops::cpu
