// The schemas, and the functions of ops.h and groups.h that call them through the dispatcher.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include <mutex>

#include "torch_ops/element.h"
#include "torch_ops/groups.h"
#include "torch_ops/kernels.h"

TORCH_LIBRARY(bndbm, library) {
  library.def("draw(Tensor probabilities, int seed, int first_row=0) -> Tensor");
  library.def("sigmoid_draw(Tensor signal, int seed, int first_row=0) -> Tensor");
  library.def("softplus_sum(Tensor signal) -> Tensor");
  library.def("product(Tensor states, Tensor weight, Tensor? bias=None) -> Tensor");
  library.def("margins(Tensor weight, Tensor below, Tensor above) -> (Tensor, Tensor)");
  library.def(
      "moments(Tensor below, Tensor above, Tensor row_weights, Tensor below_offset, "
      "Tensor above_offset) -> (Tensor, Tensor)");
  library.def(
      "mean_field(Tensor signal, Tensor[] weights, Tensor[] biases, Tensor[] starts, int steps) "
      "-> Tensor[]");
  library.def(
      "gibbs(Tensor[] states, Tensor[] weights, Tensor[] biases, int sweeps, bool narrow, "
      "int seed, int first_row=0) -> (Tensor[], Tensor[])");
  library.def(
      "ascend_(Tensor(a!) parameter, Tensor gradient, Tensor(b!)? velocity, float rate, "
      "float momentum, float decay) -> ()");
  library.def("group_softmax(Tensor signal, int[] groups) -> (Tensor, Tensor)");
  library.def(
      "group_draw(Tensor probabilities, int[] groups, int seed, int first_row=0) -> Tensor");
  library.def("sparse_product(Tensor states, Tensor weight, Tensor? bias=None) -> Tensor");
  library.def(
      "group_gibbs(Tensor[] states, Tensor[] weights, Tensor[] biases, int[] groups, Tensor? held, "
      "int sweeps, bool narrow, int seed, int first_row=0) -> (Tensor[], Tensor[])");
}

// A backward pass through one of these ops is an error, not a silent zero.
TORCH_LIBRARY_IMPL(bndbm, Autograd, library) {
  for (const char* name :
       {"draw", "sigmoid_draw", "softplus_sum", "product", "margins", "moments", "mean_field",
        "gibbs", "group_softmax", "group_draw", "sparse_product", "group_gibbs"}) {
    library.impl(name, torch::autograd::autogradNotImplementedFallback());
  }
  library.impl("ascend_", torch::CppFunction::makeFallthrough());
}

namespace bndbm {

RandomKey RandomKey::from(const std::optional<at::Generator>& generator) {
  at::Generator source = generator.value_or(at::detail::getDefaultCPUGenerator());
  TORCH_CHECK(source.device().is_cpu(), "expected a CPU generator, which serves every device, got ",
              source.device());
  const std::scoped_lock lock(source.mutex());
  return {static_cast<int64_t>(source.get<at::CPUGeneratorImpl>()->random64())};
}

RandomKey RandomKey::fork(int64_t index) const { return {element::fork(seed, index), first_row}; }

namespace ops {
namespace {

thread_local int reference_guards = 0;

template <typename Signature>
c10::TypedOperatorHandle<Signature> find(const char* name) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, "").typed<Signature>();
}

}  // namespace

ReferenceGuard::ReferenceGuard() { ++reference_guards; }
ReferenceGuard::~ReferenceGuard() { --reference_guards; }
bool ReferenceGuard::active() { return reference_guards > 0; }

Tensor draw(const Tensor& probabilities, RandomKey key) {
  static const auto op = find<decltype(meta::draw)>("bndbm::draw");
  return op.call(probabilities, key.seed, key.first_row);
}

Tensor sigmoid_draw(const Tensor& signal, RandomKey key) {
  static const auto op = find<decltype(meta::draw)>("bndbm::sigmoid_draw");
  return op.call(signal, key.seed, key.first_row);
}

Tensor softplus_sum(const Tensor& signal) {
  static const auto op = find<decltype(meta::softplus_sum)>("bndbm::softplus_sum");
  return op.call(signal);
}

Tensor product(const Tensor& states, const Tensor& weight, const OptionalTensor& bias) {
  static const auto op = find<decltype(meta::product)>("bndbm::product");
  return op.call(states, weight, bias);
}

std::tuple<Tensor, Tensor> margins(const Tensor& weight, const Tensor& below, const Tensor& above) {
  static const auto op = find<decltype(meta::margins)>("bndbm::margins");
  return op.call(weight, below, above);
}

std::tuple<Tensor, Tensor> moments(const Tensor& below, const Tensor& above,
                                   const Tensor& row_weights, const Tensor& below_offset,
                                   const Tensor& above_offset) {
  static const auto op = find<decltype(meta::moments)>("bndbm::moments");
  return op.call(below, above, row_weights, below_offset, above_offset);
}

Tensors mean_field(const Tensor& signal, TensorList weights, TensorList biases, TensorList starts,
                   int64_t steps) {
  static const auto op = find<decltype(meta::mean_field)>("bndbm::mean_field");
  return op.call(signal, weights, biases, starts, steps);
}

std::tuple<Tensors, Tensors> gibbs(TensorList states, TensorList weights, TensorList biases,
                                   int64_t sweeps, bool narrow, RandomKey key) {
  static const auto op = find<decltype(meta::gibbs)>("bndbm::gibbs");
  return op.call(states, weights, biases, sweeps, narrow, key.seed, key.first_row);
}

void ascend_(const Tensor& parameter, const Tensor& gradient, const OptionalTensor& velocity,
             double rate, double momentum, double decay) {
  static const auto op = find<decltype(meta::ascend_)>("bndbm::ascend_");
  op.call(parameter, gradient, velocity, rate, momentum, decay);
  // A graph that saved the old values must notice that they are gone.
  parameter.unsafeGetTensorImpl()->bump_version();
}

std::tuple<Tensor, Tensor> group_softmax(const Tensor& signal, IntArrayRef groups) {
  static const auto op = find<decltype(meta::group_softmax)>("bndbm::group_softmax");
  return op.call(signal, groups);
}

Tensor group_draw(const Tensor& probabilities, IntArrayRef groups, RandomKey key) {
  static const auto op = find<decltype(meta::group_draw)>("bndbm::group_draw");
  return op.call(probabilities, groups, key.seed, key.first_row);
}

Tensor sparse_product(const Tensor& states, const Tensor& weight, const OptionalTensor& bias) {
  static const auto op = find<decltype(meta::product)>("bndbm::sparse_product");
  return op.call(states, weight, bias);
}

std::tuple<Tensors, Tensors> group_gibbs(TensorList states, TensorList weights, TensorList biases,
                                         IntArrayRef groups, const OptionalTensor& held,
                                         int64_t sweeps, bool narrow, RandomKey key) {
  static const auto op = find<decltype(meta::group_gibbs)>("bndbm::group_gibbs");
  return op.call(states, weights, biases, groups, held, sweeps, narrow, key.seed, key.first_row);
}

}  // namespace ops
}  // namespace bndbm
