// Every op's schema, with the kernels that it has on all devices. A name that starts with an
// underscore is the library's own, and may change.
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/functional.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include <span>

#include "torch_ops/guards.h"
#include "torch_ops/kernels.h"

namespace bndbm::ops {
namespace {

using c10::DispatchKey;

std::span<c10::IValue> arguments_of(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  return std::span(*stack).last(op.schema().arguments().size());
}

// Under autocast the layers before ours hand on 16-bit values, which these ops take as float32.
void widen_arguments(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto widened = [](const Tensor& tensor) {
    return tensor.is_floating_point() && tensor.element_size() < 4 ? tensor.to(at::kFloat) : tensor;
  };
  const FullPrecision precision;
  for (c10::IValue& argument : arguments_of(op, stack)) {
    if (argument.isTensor()) {
      argument = widened(argument.toTensor());
    } else if (argument.isTensorList()) {
      argument = c10::fmap(argument.toTensorVector(), widened);
    }
  }
  op.callBoxed(stack);
}

// A graph that saved the old values must notice that they are gone.
void bump_versions(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                   torch::jit::Stack* stack) {
  auto declared = op.schema().arguments().begin();
  for (const c10::IValue& argument : arguments_of(op, stack)) {
    if ((declared++)->alias_info() == nullptr || argument.isNone()) {
      continue;
    }
    for (const Tensor& tensor :
         argument.isTensor() ? Tensors{argument.toTensor()} : argument.toTensorVector()) {
      tensor.unsafeGetTensorImpl()->bump_version();
    }
  }
  const at::AutoDispatchBelowADInplaceOrView below;
  op.redispatchBoxed(keys & c10::after_ADInplaceOrView_keyset, stack);
}

template <typename Kernel>
void define(torch::Library& library, const std::string& schema, Kernel* meta, Kernel* reference) {
  const std::string name = schema.substr(0, schema.find('('));
  const auto add = [&](DispatchKey key, torch::CppFunction kernel) {
    library.impl(name.c_str(), torch::dispatch(key, std::move(kernel)));
  };
  library.def(schema.c_str(), {at::Tag::pt2_compliant_tag});
  add(DispatchKey::Meta, torch::CppFunction(meta));
  add(DispatchKey::CompositeExplicitAutograd, torch::CppFunction(reference));
  if (name.ends_with('_')) {
    add(DispatchKey::Autograd, torch::CppFunction::makeFallthrough());
    add(DispatchKey::ADInplaceOrView, torch::CppFunction::makeFromBoxedFunction<bump_versions>());
    return;
  }
  // A backward pass through one of these ops is an error, not a silent zero.
  add(DispatchKey::Autograd, torch::autograd::autogradNotImplementedFallback());
  for (const DispatchKey key : {DispatchKey::AutocastCPU, DispatchKey::AutocastCUDA}) {
    add(key, torch::CppFunction::makeFromBoxedFunction<widen_arguments>());
  }
}

void define_public_ops(torch::Library& library) {
  define(library, "draw(Tensor probabilities, int seed, int first_row=0) -> Tensor", meta::draw,
         reference::draw);
  define(library, "sigmoid_draw(Tensor signal, int seed, int first_row=0) -> Tensor", meta::draw,
         reference::sigmoid_draw);
  define(library, "softplus_sum(Tensor signal) -> Tensor", meta::softplus_sum,
         reference::softplus_sum);
  define(library, "product(Tensor states, Tensor weight, Tensor? bias=None) -> Tensor",
         meta::product, reference::product);
  define(library, "margins(Tensor weight, Tensor below, Tensor above) -> (Tensor, Tensor)",
         meta::margins, reference::margins);
  define(library,
         "moments(Tensor below, Tensor above, Tensor row_weights, Tensor below_offset, "
         "Tensor above_offset) -> (Tensor, Tensor)",
         meta::moments, reference::moments);
  define(library,
         "mean_field(Tensor signal, Tensor[] weights, Tensor[] biases, Tensor[] starts, int steps) "
         "-> Tensor[]",
         meta::mean_field, reference::mean_field);
  define(library,
         "gibbs(Tensor[] states, Tensor[] weights, Tensor[] biases, int sweeps, bool narrow, "
         "int seed, int first_row=0) -> (Tensor[], Tensor[])",
         meta::gibbs, reference::gibbs);
  define(library,
         "ascend_(Tensor(a!) parameter, Tensor gradient, Tensor(b!)? velocity, float rate, "
         "float momentum, float decay) -> ()",
         meta::ascend_, reference::ascend_);
  define(library, "group_softmax(Tensor signal, int[] groups) -> (Tensor, Tensor)",
         meta::group_softmax, reference::group_softmax);
  define(library,
         "group_draw(Tensor probabilities, int[] groups, int seed, int first_row=0) -> Tensor",
         meta::group_draw, reference::group_draw);
  define(library, "sparse_product(Tensor states, Tensor weight, Tensor? bias=None) -> Tensor",
         meta::product, reference::product);
  define(library,
         "group_gibbs(Tensor[] states, Tensor[] weights, Tensor[] biases, int[] groups, "
         "Tensor? held, int sweeps, bool narrow, int seed, int first_row=0) "
         "-> (Tensor[], Tensor[])",
         meta::group_gibbs, reference::group_gibbs);
}

void define_own_ops(torch::Library& library) {
  define(library, "_uniform(Tensor like, int seed, int first_row) -> Tensor", meta::draw,
         reference::uniform);
  define(library,
         "_fold(Tensor[] weights, Tensor[] biases, Tensor[] offsets, int[] normalized, "
         "Tensor[] norms, float[] epsilons) -> (Tensor[], Tensor[], Tensor[])",
         meta::fold, reference::fold);
  define(library,
         "_narrow_mean_field(Tensor signal, Tensor[] weights, Tensor[] biases, Tensor[] starts, "
         "int steps, bool guarded) -> Tensor[]",
         meta::narrow_mean_field, reference::narrow_mean_field);
  define(library,
         "_unfolded_mean_field(Tensor visible, Tensor[] weights, Tensor[] biases, "
         "Tensor[] offsets, int[] normalized, Tensor[] norms, float[] epsilons, Tensor[] starts, "
         "int steps) -> Tensor[]",
         meta::unfolded_mean_field, reference::unfolded_mean_field);
  define(library,
         "_gibbs_beside(Tensor visible, Tensor[] states, Tensor[] weights, Tensor[] biases, "
         "int[] groups, int sweeps, int seed, int first_row) -> (Tensor[], Tensor[], Tensor)",
         meta::gibbs_beside, reference::gibbs_beside);
  define(library,
         "_centered_product(Tensor states, Tensor weight, Tensor bias, Tensor? offset, "
         "Tensor? gain) -> Tensor",
         meta::centered_product, reference::centered_product);
  define(library, "_column_means(Tensor[] matrices, int all_rows) -> Tensor[]", meta::column_means,
         reference::column_means);
  define(library, "_spread(Tensor values, Tensor centre, int all_rows) -> (Tensor, Tensor)",
         meta::spread, reference::spread);
  define(library,
         "_contrast(Tensor[] data, Tensor[] chains, Tensor[] offsets, int all_rows, "
         "int all_chains, bool narrow) -> (Tensor[], Tensor[])",
         meta::contrast, reference::contrast);
  define(library,
         "_scale_ascent(Tensor[] weights, Tensor[] pairs, Tensor? gain_below, Tensor? gain_above, "
         "Tensor units, Tensor bias, Tensor mean, Tensor variance, float epsilon) -> Tensor",
         meta::scale_ascent, reference::scale_ascent);
  define(library,
         "_pull_(Tensor(a!) ascent, Tensor parameter, float share, float pull, float target) -> ()",
         meta::pull_, reference::pull_);
  define(library,
         "_ascend_all_(Tensor(a!)[] parameters, Tensor[] gradients, float[] rates, float[] decays) "
         "-> ()",
         meta::ascend_all_, reference::ascend_all_);
  define(library,
         "_track_(Tensor(a!) mean, Tensor(b!) variance, Tensor deviation, Tensor square, "
         "float momentum) -> ()",
         meta::track_, reference::track_);
  define(library, "_orthogonalize(Tensor matrix) -> Tensor", meta::orthogonalize,
         reference::orthogonalize);
  define(
      library,
      "_keep_input_(Tensor(a!) weight, Tensor means, float least, float most, float floor) -> ()",
      meta::keep_input_, reference::keep_input_);
  define(library,
         "_note_strays_(Tensor(a!) note, Tensor rows, int[] groups, float least, float most, "
         "bool gaps, int first_row) -> ()",
         meta::note_strays_, reference::note_strays_);
  define(library,
         "_anneal(Tensor[] states, Tensor[] weights, Tensor[] biases, Tensor[] bases, "
         "int[] groups, Tensor betas, int first_sweep, int seed, int first_row) "
         "-> (Tensor[], Tensor)",
         meta::anneal, reference::anneal);
  define(library,
         "_filter_and_pool(Tensor maps, Tensor weight, Tensor bias, int side, float? floor, "
         "Tensor[] downs, Tensor[] acrosses) -> Tensor[]",
         meta::filter_and_pool, reference::filter_and_pool);
}

}  // namespace

TORCH_LIBRARY(bndbm, library) {
  define_public_ops(library);
  define_own_ops(library);
}

}  // namespace bndbm::ops
