// The kernels that other back ends build on. Their signatures follow the schemas in schemas.cpp.
#pragma once

#include <bndbm/ops.h>

namespace bndbm::ops {

using at::IntArrayRef;
using at::Tensor;
using at::TensorList;
using OptionalTensor = std::optional<Tensor>;
using Reals = at::ArrayRef<double>;

/// Whether `fold` scales the weight above this layer.
inline bool is_scaled(IntArrayRef normalized, int64_t layer) {
  return std::ranges::any_of(normalized,
                             [=](int64_t one) { return one == layer || one == layer + 1; });
}

/// The `weights`, with those that `fold` has `scaled` in their places.
inline Tensors with_scaled(TensorList weights, IntArrayRef normalized, TensorList scaled) {
  Tensors all = weights.vec();
  for (int64_t layer = 0, next = 0; layer < std::ssize(weights); ++layer) {
    if (is_scaled(normalized, layer)) {
      all[layer] = scaled[next++];
    }
  }
  return all;
}

/// Whether a tuned kernel should take a call whose tensors are like `tensor`.
inline bool is_tuned(const Tensor& tensor) {
  return tensor.scalar_type() == at::kFloat && !ReferenceGuard::active();
}

/// The same for several, none of which may be empty.
inline bool all_tuned(TensorList tensors) {
  return std::ranges::all_of(
      tensors, [](const Tensor& tensor) { return is_tuned(tensor) && tensor.numel() > 0; });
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

// `norms` has the scale, shift, mean and variance of each `normalized` layer. It returns only the
// weights beside such a layer, and only such a layer's gain.
std::tuple<Tensors, Tensors, Tensors> fold(TensorList weights, TensorList biases,
                                           TensorList offsets, IntArrayRef normalized,
                                           TensorList norms, Reals epsilons);
Tensors narrow_mean_field(const Tensor& signal, TensorList weights, TensorList biases,
                          TensorList starts, int64_t steps, bool guarded);
Tensors unfolded_mean_field(const Tensor& visible, TensorList weights, TensorList biases,
                            TensorList offsets, IntArrayRef normalized, TensorList norms,
                            Reals epsilons, TensorList starts, int64_t steps);
std::tuple<Tensors, Tensors, Tensor> gibbs_beside(const Tensor& visible, TensorList states,
                                                  TensorList weights, TensorList biases,
                                                  IntArrayRef groups, int64_t sweeps, int64_t seed,
                                                  int64_t first_row);
Tensor centered_product(const Tensor& states, const Tensor& weight, const Tensor& bias,
                        const OptionalTensor& offset, const OptionalTensor& gain);
Tensors column_means(TensorList matrices, int64_t all_rows);
std::tuple<Tensor, Tensor> spread(const Tensor& values, const Tensor& centre, int64_t all_rows);
std::tuple<Tensors, Tensors> contrast(TensorList data, TensorList chains, TensorList offsets,
                                      int64_t all_rows, int64_t all_chains, bool narrow);
Tensor scale_ascent(TensorList weights, TensorList pairs, const OptionalTensor& gain_below,
                    const OptionalTensor& gain_above, const Tensor& units, const Tensor& bias,
                    const Tensor& mean, const Tensor& variance, double epsilon);
void pull_(const Tensor& ascent, const Tensor& parameter, double share, double pull, double target);
void ascend_all_(TensorList parameters, TensorList gradients, Reals rates, Reals decays);
void track_(const Tensor& mean, const Tensor& variance, const Tensor& deviation,
            const Tensor& square, double momentum);
// Of a matrix that is at least as tall as it is wide.
Tensor orthogonalize(const Tensor& matrix);
void keep_input_(const Tensor& weight, const Tensor& means, double least, double most,
                 double floor);
void note_strays_(const Tensor& note, const Tensor& rows, IntArrayRef groups, double least,
                  double most, bool gaps, int64_t first_row);
std::tuple<Tensors, Tensor> anneal(TensorList states, TensorList weights, TensorList biases,
                                   TensorList bases, IntArrayRef groups, const Tensor& betas,
                                   int64_t first_sweep, int64_t seed, int64_t first_row);
Tensors filter_and_pool(const Tensor& maps, const Tensor& weight, const Tensor& bias, int64_t side,
                        std::optional<double> floor, TensorList downs, TensorList acrosses);
}  // namespace meta

namespace reference {
decltype(meta::draw) draw, sigmoid_draw, uniform;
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
decltype(meta::fold) fold;
decltype(meta::narrow_mean_field) narrow_mean_field;
decltype(meta::unfolded_mean_field) unfolded_mean_field;
decltype(meta::gibbs_beside) gibbs_beside;
decltype(meta::centered_product) centered_product;
decltype(meta::column_means) column_means;
decltype(meta::spread) spread;
decltype(meta::contrast) contrast;
decltype(meta::scale_ascent) scale_ascent;
decltype(meta::pull_) pull_;
decltype(meta::ascend_all_) ascend_all_;
decltype(meta::track_) track_;
decltype(meta::orthogonalize) orthogonalize;
decltype(meta::keep_input_) keep_input_;
decltype(meta::note_strays_) note_strays_;
decltype(meta::anneal) anneal;
decltype(meta::filter_and_pool) filter_and_pool;
}  // namespace reference

}  // namespace bndbm::ops
