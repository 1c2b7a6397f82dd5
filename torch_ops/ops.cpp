// The functions of ops.h, filters.h, groups.h and learning.h, which call ops through the
// dispatcher.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <mutex>

#include "torch_ops/cpu/threads.h"
#include "torch_ops/element.h"
#include "torch_ops/filters.h"
#include "torch_ops/groups.h"
#include "torch_ops/kernels.h"
#include "torch_ops/learning.h"

namespace bndbm {

RandomKey RandomKey::from(const std::optional<at::Generator>& generator) {
  at::Generator source = generator.value_or(at::detail::getDefaultCPUGenerator());
  TORCH_CHECK(source.device().is_cpu(), "expected a CPU generator, which serves every device, got ",
              source.device());
  const std::scoped_lock lock(source.mutex());
  return {static_cast<int64_t>(source.get<at::CPUGeneratorImpl>()->random64())};
}

RandomKey RandomKey::fork(int64_t index) const { return {element::fork(seed, index), first_row}; }

int usable_threads() { return ops::cpu::thread_count(); }

namespace ops {
namespace {

thread_local int reference_guards = 0;

template <typename Signature>
c10::TypedOperatorHandle<Signature> find(const char* name) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, "").typed<Signature>();
}

// Without grad mode the autograd kernel has nothing to do, but would still box the arguments.
template <typename Op, typename... Arguments>
auto call(const Op& op, const Arguments&... arguments) {
  const c10::impl::ExcludeDispatchKeyGuard below(
      at::GradMode::is_enabled() ? c10::DispatchKeySet() : c10::autograd_dispatch_keyset);
  return op.call(arguments...);
}

// Norms as the schemas take them.
struct FlatNorms {
  explicit FlatNorms(const std::vector<Norm>& norms) {
    for (const Norm& norm : norms) {
      layers.push_back(norm.layer);
      parts.insert(parts.end(), {norm.scale, norm.shift, norm.mean, norm.variance});
      epsilons.push_back(norm.epsilon);
    }
  }

  std::vector<int64_t> layers;
  Tensors parts;
  std::vector<double> epsilons;
};

}  // namespace

ReferenceGuard::ReferenceGuard() { ++reference_guards; }
ReferenceGuard::~ReferenceGuard() { --reference_guards; }
bool ReferenceGuard::active() { return reference_guards > 0; }

Tensor draw(const Tensor& probabilities, RandomKey key) {
  static const auto op = find<decltype(meta::draw)>("bndbm::draw");
  return call(op, probabilities, key.seed, key.first_row);
}

Tensor sigmoid_draw(const Tensor& signal, RandomKey key) {
  static const auto op = find<decltype(meta::draw)>("bndbm::sigmoid_draw");
  return call(op, signal, key.seed, key.first_row);
}

Tensor softplus_sum(const Tensor& signal) {
  static const auto op = find<decltype(meta::softplus_sum)>("bndbm::softplus_sum");
  return call(op, signal);
}

Tensor product(const Tensor& states, const Tensor& weight, const OptionalTensor& bias) {
  static const auto op = find<decltype(meta::product)>("bndbm::product");
  return call(op, states, weight, bias);
}

std::tuple<Tensor, Tensor> margins(const Tensor& weight, const Tensor& below, const Tensor& above) {
  static const auto op = find<decltype(meta::margins)>("bndbm::margins");
  return call(op, weight, below, above);
}

std::tuple<Tensor, Tensor> moments(const Tensor& below, const Tensor& above,
                                   const Tensor& row_weights, const Tensor& below_offset,
                                   const Tensor& above_offset) {
  static const auto op = find<decltype(meta::moments)>("bndbm::moments");
  return call(op, below, above, row_weights, below_offset, above_offset);
}

Tensors mean_field(const Tensor& signal, TensorList weights, TensorList biases, TensorList starts,
                   int64_t steps) {
  static const auto op = find<decltype(meta::mean_field)>("bndbm::mean_field");
  return call(op, signal, weights, biases, starts, steps);
}

std::tuple<Tensors, Tensors> gibbs(TensorList states, TensorList weights, TensorList biases,
                                   int64_t sweeps, bool narrow, RandomKey key) {
  static const auto op = find<decltype(meta::gibbs)>("bndbm::gibbs");
  return call(op, states, weights, biases, sweeps, narrow, key.seed, key.first_row);
}

void ascend_(const Tensor& parameter, const Tensor& gradient, const OptionalTensor& velocity,
             double rate, double momentum, double decay) {
  static const auto op = find<decltype(meta::ascend_)>("bndbm::ascend_");
  call(op, parameter, gradient, velocity, rate, momentum, decay);
}

std::tuple<Tensor, Tensor> group_softmax(const Tensor& signal, IntArrayRef groups) {
  static const auto op = find<decltype(meta::group_softmax)>("bndbm::group_softmax");
  return call(op, signal, groups);
}

Tensor group_draw(const Tensor& probabilities, IntArrayRef groups, RandomKey key) {
  static const auto op = find<decltype(meta::group_draw)>("bndbm::group_draw");
  return call(op, probabilities, groups, key.seed, key.first_row);
}

Tensor sparse_product(const Tensor& states, const Tensor& weight, const OptionalTensor& bias) {
  static const auto op = find<decltype(meta::product)>("bndbm::sparse_product");
  return call(op, states, weight, bias);
}

std::tuple<Tensors, Tensors> group_gibbs(TensorList states, TensorList weights, TensorList biases,
                                         IntArrayRef groups, const OptionalTensor& held,
                                         int64_t sweeps, bool narrow, RandomKey key) {
  static const auto op = find<decltype(meta::group_gibbs)>("bndbm::group_gibbs");
  return call(op, states, weights, biases, groups, held, sweeps, narrow, key.seed, key.first_row);
}

Tensor uniform(const Tensor& like, RandomKey key) {
  static const auto op = find<decltype(meta::draw)>("bndbm::_uniform");
  return call(op, like, key.seed, key.first_row);
}

Folded fold(TensorList weights, TensorList biases, TensorList offsets,
            const std::vector<Norm>& norms) {
  static const auto op = find<decltype(meta::fold)>("bndbm::_fold");
  Folded folded{weights.vec(), biases.vec(), Tensors(biases.size())};
  if (offsets.empty() && norms.empty()) {
    return folded;
  }
  const auto [normalized, parts, epsilons] = FlatNorms(norms);
  auto [scaled, new_biases, gains] =
      call(op, weights, biases, offsets, normalized, parts, epsilons);
  folded.biases = std::move(new_biases);
  folded.weights = with_scaled(weights, normalized, scaled);
  for (size_t index = 0; index < norms.size(); ++index) {
    folded.gains[normalized[index]] = gains[index];
  }
  return folded;
}

Tensors narrow_mean_field(const Tensor& signal, TensorList weights, TensorList biases,
                          TensorList starts, int64_t steps, bool guarded) {
  static const auto op = find<decltype(meta::narrow_mean_field)>("bndbm::_narrow_mean_field");
  return call(op, signal, weights, biases, starts, steps, guarded);
}

Tensors unfolded_mean_field(const Tensor& visible, TensorList weights, TensorList biases,
                            TensorList offsets, const std::vector<Norm>& norms, TensorList starts,
                            int64_t steps) {
  static const auto op = find<decltype(meta::unfolded_mean_field)>("bndbm::_unfolded_mean_field");
  const auto [normalized, parts, epsilons] = FlatNorms(norms);
  return call(op, visible, weights, biases, offsets, normalized, parts, epsilons, starts, steps);
}

std::tuple<Tensors, Tensors, Tensor> gibbs_beside(const Tensor& visible, TensorList states,
                                                  TensorList weights, TensorList biases,
                                                  IntArrayRef groups, int64_t sweeps,
                                                  RandomKey key) {
  static const auto op = find<decltype(meta::gibbs_beside)>("bndbm::_gibbs_beside");
  return call(op, visible, states, weights, biases, groups, sweeps, key.seed, key.first_row);
}

Tensor centered_product(const Tensor& states, const Tensor& weight, const Tensor& bias,
                        const OptionalTensor& offset, const OptionalTensor& gain) {
  static const auto op = find<decltype(meta::centered_product)>("bndbm::_centered_product");
  return call(op, states, weight, bias, offset, gain);
}

Tensors column_means(TensorList matrices, int64_t all_rows) {
  static const auto op = find<decltype(meta::column_means)>("bndbm::_column_means");
  return call(op, matrices, all_rows);
}

std::tuple<Tensor, Tensor> spread(const Tensor& values, const Tensor& centre, int64_t all_rows) {
  static const auto op = find<decltype(meta::spread)>("bndbm::_spread");
  return call(op, values, centre, all_rows);
}

Contrast contrast(TensorList data, TensorList chains, TensorList offsets, int64_t all_rows,
                  int64_t all_chains, bool narrow) {
  static const auto op = find<decltype(meta::contrast)>("bndbm::_contrast");
  auto [units, pairs] = call(op, data, chains, offsets, all_rows, all_chains, narrow);
  return {std::move(units), std::move(pairs)};
}

Tensor scale_ascent(TensorList weights, TensorList pairs, const OptionalTensor& gain_below,
                    const OptionalTensor& gain_above, const Tensor& units, const Tensor& bias,
                    const Norm& norm) {
  static const auto op = find<decltype(meta::scale_ascent)>("bndbm::_scale_ascent");
  return call(op, weights, pairs, gain_below, gain_above, units, bias, norm.mean, norm.variance,
              norm.epsilon);
}

void pull_(const Tensor& ascent, const Tensor& parameter, double share, double pull,
           double target) {
  static const auto op = find<decltype(meta::pull_)>("bndbm::_pull_");
  call(op, ascent, parameter, share, pull, target);
}

void ascend_all_(TensorList parameters, TensorList gradients, Reals rates, Reals decays) {
  static const auto op = find<decltype(meta::ascend_all_)>("bndbm::_ascend_all_");
  // The dispatcher could not tell the device of no tensors.
  if (!parameters.empty()) {
    call(op, parameters, gradients, rates, decays);
  }
}

void track_(const Tensor& mean, const Tensor& variance, const Tensor& deviation,
            const Tensor& square, double momentum) {
  static const auto op = find<decltype(meta::track_)>("bndbm::_track_");
  call(op, mean, variance, deviation, square, momentum);
}

Tensor orthogonalize(const Tensor& matrix) {
  static const auto op = find<decltype(meta::orthogonalize)>("bndbm::_orthogonalize");
  return matrix.size(0) < matrix.size(1) ? call(op, matrix.t()).t() : call(op, matrix);
}

void keep_input_(const Tensor& weight, const Tensor& means, double least, double most,
                 double floor) {
  static const auto op = find<decltype(meta::keep_input_)>("bndbm::_keep_input_");
  call(op, weight, means, least, most, floor);
}

void note_strays_(const Tensor& note, const Tensor& rows, IntArrayRef groups, double least,
                  double most, bool gaps, int64_t first_row) {
  static const auto op = find<decltype(meta::note_strays_)>("bndbm::_note_strays_");
  call(op, note, rows, groups, least, most, gaps, first_row);
}

std::tuple<Tensors, Tensor> anneal(TensorList states, TensorList weights, TensorList biases,
                                   TensorList bases, IntArrayRef groups, const Tensor& betas,
                                   int64_t first_sweep, RandomKey key) {
  static const auto op = find<decltype(meta::anneal)>("bndbm::_anneal");
  return call(op, states, weights, biases, bases, groups, betas, first_sweep, key.seed,
              key.first_row);
}

Tensors filter_and_pool(const Tensor& maps, const Tensor& weight, const Tensor& bias, int64_t side,
                        std::optional<double> floor, const std::vector<Pooling>& poolings) {
  static const auto op = find<decltype(meta::filter_and_pool)>("bndbm::_filter_and_pool");
  const Tensors downs = c10::fmap(poolings, [](const Pooling& one) { return one.down; });
  const Tensors acrosses = c10::fmap(poolings, [](const Pooling& one) { return one.across; });
  const bool builds_graph =
      at::GradMode::is_enabled() &&
      (maps.requires_grad() || weight.requires_grad() || bias.requires_grad());
  return builds_graph ? reference::filter_and_pool(maps, weight, bias, side, floor, downs, acrosses)
                      : call(op, maps, weight, bias, side, floor, downs, acrosses);
}

}  // namespace ops
}  // namespace bndbm
