// The kernels that other back ends build on. Their signatures follow the schemas in ops.cpp.
#pragma once

#include <bndbm/ops.h>

namespace bndbm::ops {

using at::IntArrayRef;
using at::Tensor;
using at::TensorList;
using OptionalTensor = std::optional<Tensor>;

/// Whether a tuned kernel should take a call whose tensors are like `tensor`.
inline bool is_tuned(const Tensor& tensor) {
  return tensor.scalar_type() == at::kFloat && !ReferenceGuard::active();
}

inline bool can_ascend_in_place(const Tensor& parameter, const OptionalTensor& velocity) {
  return is_tuned(parameter) && parameter.is_contiguous() &&
         (!velocity || velocity->is_contiguous());
}

// Meta kernels check the arguments and allocate the results, on any device.
namespace meta {
Tensor draw(const Tensor& input, int64_t seed, int64_t first_row);
Tensor softplus_sum(const Tensor& signal);
Tensor product(const Tensor& states, const Tensor& weight, const OptionalTensor& bias);
std::tuple<Tensor, Tensor> margins(const Tensor& weight, const Tensor& below, const Tensor& above);
std::tuple<Tensor, Tensor> moments(const Tensor& below, const Tensor& above,
                                   const Tensor& row_weights, const Tensor& below_offset,
                                   const Tensor& above_offset);
Tensors mean_field(const Tensor& signal, TensorList weights, TensorList biases, TensorList starts,
                   int64_t steps);
std::tuple<Tensors, Tensors> gibbs(TensorList states, TensorList weights, TensorList biases,
                                   int64_t sweeps, bool narrow, int64_t seed, int64_t first_row);
void ascend_(const Tensor& parameter, const Tensor& gradient, const OptionalTensor& velocity,
             double rate, double momentum, double decay);
std::tuple<Tensor, Tensor> group_softmax(const Tensor& signal, IntArrayRef groups);
Tensor group_draw(const Tensor& input, IntArrayRef groups, int64_t seed, int64_t first_row);
std::tuple<Tensors, Tensors> group_gibbs(TensorList states, TensorList weights, TensorList biases,
                                         IntArrayRef groups, const OptionalTensor& held,
                                         int64_t sweeps, bool narrow, int64_t seed,
                                         int64_t first_row);
}  // namespace meta

namespace reference {
decltype(meta::draw) draw, sigmoid_draw;
decltype(meta::softplus_sum) softplus_sum;
decltype(meta::product) product;
decltype(meta::margins) margins;
decltype(meta::moments) moments;
decltype(meta::mean_field) mean_field;
decltype(meta::gibbs) gibbs;
decltype(meta::ascend_) ascend_;
/// Called directly, this one lets autograd through.
decltype(meta::group_softmax) group_softmax;
decltype(meta::group_draw) group_draw;
decltype(meta::group_gibbs) group_gibbs;
}  // namespace reference

}  // namespace bndbm::ops
