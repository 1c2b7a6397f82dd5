// The ops for a layer of softmax groups. `groups` lists how many units each has, side by side.
// Exactly one unit of a group is on, but a group of one unit is a Bernoulli unit.
#pragma once

#include <bndbm/ops.h>

namespace bndbm::ops {

/// Each unit's probability, [rows, units], and each row's log-normalizer, float64 [rows].
std::tuple<at::Tensor, at::Tensor> group_softmax(const at::Tensor& signal, at::IntArrayRef groups);

/// 0/1 states with these probabilities. A group takes the random number of its first unit.
at::Tensor group_draw(const at::Tensor& probabilities, at::IntArrayRef groups, RandomKey key);

/// `product` for states that are mostly 0: it gathers the weight rows of the others.
at::Tensor sparse_product(const at::Tensor& states, const at::Tensor& weight,
                          const std::optional<at::Tensor>& bias = {});

/// `gibbs` with groups in the lowest layer. Those whose units are `held`, boolean [chains, units],
/// keep their states.
std::tuple<Tensors, Tensors> group_gibbs(at::TensorList states, at::TensorList weights,
                                         at::TensorList biases, at::IntArrayRef groups,
                                         const std::optional<at::Tensor>& held, int64_t sweeps,
                                         bool narrow, RandomKey key);

}  // namespace bndbm::ops
