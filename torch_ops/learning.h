// The library's own ops. Most are a run of small steps that a GPU takes in one launch.
#pragma once

#include <bndbm/ops.h>

#include <functional>

namespace bndbm::ops {

/// The key's uniform numbers in (0, 1), in the shape of the matrix `like`.
at::Tensor uniform(const at::Tensor& like, RandomKey key);

/// A layer's B(t) = scale * (t - mean) / sqrt(variance + epsilon) + shift.
struct Norm {
  int64_t layer;
  at::Tensor scale;
  at::Tensor shift;
  at::Tensor mean;
  at::Tensor variance;
  double epsilon;
};

struct Folded {
  Tensors weights;  ///< One that no gain touches is the given tensor.
  Tensors biases;
  Tensors gains;  ///< Each layer's slope of B, undefined where it has none.
};

/// The weights and biases of the plain machine with the same energy as one whose layers have these
/// `norms`, in rising order, and are centered by `offsets`, if there are any.
Folded fold(at::TensorList weights, at::TensorList biases, at::TensorList offsets,
            const std::vector<Norm>& norms);

/// `mean_field`, for which a kernel may round to 8 or 16 bits and stop a row once it has settled.
/// If it is `guarded`, rows whose passes magnify that rounding are done again in float32.
/// docs/architecture.md has the bounds.
Tensors narrow_mean_field(const at::Tensor& signal, at::TensorList weights, at::TensorList biases,
                          at::TensorList starts, int64_t steps, bool guarded);

/// The hidden layers' mean-field values in the machine that `fold` gives, which is quicker for a
/// few rows than making it. There are `starts` for all layers.
Tensors unfolded_mean_field(const at::Tensor& visible, at::TensorList weights,
                            at::TensorList biases, at::TensorList offsets,
                            const std::vector<Norm>& norms, at::TensorList starts, int64_t steps);

/// Narrow `gibbs`, or `group_gibbs` if there are `groups`, and then `visible @ weights[0] +
/// biases[1]`, for which a kernel may use the weights as it has rounded them.
std::tuple<Tensors, Tensors, at::Tensor> gibbs_beside(const at::Tensor& visible,
                                                      at::TensorList states, at::TensorList weights,
                                                      at::TensorList biases, at::IntArrayRef groups,
                                                      int64_t sweeps, RandomKey key);

/// `((states - offset) * gain) @ weight + bias`.
at::Tensor centered_product(const at::Tensor& states, const at::Tensor& weight,
                            const at::Tensor& bias, const std::optional<at::Tensor>& offset,
                            const std::optional<at::Tensor>& gain);

/// Each matrix's sum over its rows, divided by `all_rows`.
Tensors column_means(at::TensorList matrices, int64_t all_rows);

/// The same of `values - centre`, and of its square.
std::tuple<at::Tensor, at::Tensor> spread(const at::Tensor& values, const at::Tensor& centre,
                                          int64_t all_rows);

/// Data means less chain means: of each layer's states, and of their products across each weight.
/// States count less their `offsets`, if there are any, but those of layer 0 only in the products.
/// With `narrow`, a kernel may move those of layer 1 by up to 1/254 in their products with layer 0.
struct Contrast {
  Tensors units;
  Tensors pairs;
};
Contrast contrast(at::TensorList data, at::TensorList chains, at::TensorList offsets,
                  int64_t all_rows, int64_t all_chains, bool narrow = false);

/// The same for connections of any kind: `moments_at(l, ...)` is `ops::moments` above layer l.
using Moments = std::function<std::tuple<at::Tensor, at::Tensor>(
    size_t layer, const at::Tensor& below, const at::Tensor& above, const at::Tensor& row_weights,
    const at::Tensor& below_offset, const at::Tensor& above_offset)>;
Contrast contrast_by(const Moments& moments_at, at::TensorList data, at::TensorList chains,
                     at::TensorList offsets, int64_t all_rows, int64_t all_chains);

/// The gradient of a normalized layer's scale. `weights` and `pairs` are those below it and, if it
/// has any, above it. `units` and `bias` are its own, and the gains are its neighbours'.
at::Tensor scale_ascent(at::TensorList weights, at::TensorList pairs,
                        const std::optional<at::Tensor>& gain_below,
                        const std::optional<at::Tensor>& gain_above, const at::Tensor& units,
                        const at::Tensor& bias, const Norm& norm);

/// `ascent = share * ascent - pull * (parameter - target)`.
void pull_(const at::Tensor& ascent, const at::Tensor& parameter, double share, double pull,
           double target);

/// `ascend_` with no momentum for each of some parameters, which do not overlap.
void ascend_all_(at::TensorList parameters, at::TensorList gradients, at::ArrayRef<double> rates,
                 at::ArrayRef<double> decays);

/// Gives `mean` and `variance` those of a mixture with a batch, which has the share `momentum` and
/// this `spread` around the mean. Unlike an average of variances, that is right for one row too.
void track_(const at::Tensor& mean, const at::Tensor& variance, const at::Tensor& deviation,
            const at::Tensor& square, double momentum);

/// `matrix` with each singular value moved close to 1, by Newton-Schulz steps.
at::Tensor orthogonalize(const at::Tensor& matrix);

/// Grows each column of `weight` whose root mean square is below `floor`. A row counts, and grows,
/// by the variance of a unit with its entry of `means` and states of `least` and `most`.
void keep_input_(const at::Tensor& weight, const at::Tensor& means, double least, double most,
                 double floor);

/// Lowers `note`, one int64, to the number of the first cell that lies outside [least, most], is
/// NaN without `gaps`, or starts a group that neither adds up to 1 nor is all NaN. `groups` may be
/// empty. Cells are numbered along the rows, from `first_row` on.
void note_strays_(const at::Tensor& note, const at::Tensor& rows, at::IntArrayRef groups,
                  double least, double most, bool gaps, int64_t first_row);

/// A stretch of annealed importance sampling. At the inverse temperature 0 the signals are `bases`.
/// Each move along `betas` adds to the log-weights, with the even layers summed out, and is
/// followed by a sweep; these are numbered from `first_sweep`. `groups` may be empty. Returns the
/// states, and the float64 log-weights.
std::tuple<Tensors, at::Tensor> anneal(at::TensorList states, at::TensorList weights,
                                       at::TensorList biases, at::TensorList bases,
                                       at::IntArrayRef groups, const at::Tensor& betas,
                                       int64_t first_sweep, RandomKey key);

}  // namespace bndbm::ops
