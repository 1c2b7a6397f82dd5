#include "torch_ops/kernels.h"

#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>
#include <torch/library.h>

namespace bndbm::ops::meta {
namespace {

// Checks the tensors of one call against its first.
class Arguments {
 public:
  Arguments(const char* op, const Tensor& first) : op_(op), first_(first) {
    TORCH_CHECK(first.is_floating_point(), "bndbm::", op, ": expected floating-point tensors, got ",
                first.scalar_type());
  }

  void expect(const char* name, const Tensor& tensor, at::IntArrayRef shape) const {
    TORCH_CHECK(tensor.sizes() == shape, "bndbm::", op_, ": expected ", name, " of shape ", shape,
                ", got ", tensor.sizes());
    TORCH_CHECK(tensor.dtype() == first_.dtype() && tensor.device() == first_.device(),
                "bndbm::", op_, ": expected ", name, " as ", first_.dtype(), " on ",
                first_.device(), ", got ", tensor.dtype(), " on ", tensor.device());
  }

  std::pair<int64_t, int64_t> matrix(const char* name, const Tensor& tensor) const {
    TORCH_CHECK(tensor.dim() == 2, "bndbm::", op_, ": expected ", name,
                " with 2 dimensions, got shape ", tensor.sizes());
    expect(name, tensor, tensor.sizes());
    return {tensor.size(0), tensor.size(1)};
  }

  void expect_groups(IntArrayRef groups, const Tensor& layer) const {
    const int64_t units = matrix("the layer", layer).second;
    const auto fits = [units](int64_t size) { return size >= 1 && size <= units; };
    TORCH_CHECK(std::ranges::all_of(groups, fits) && c10::sum_integers(groups) == units,
                "bndbm::", op_, ": expected groups of 1 or more units that add up to ", units,
                ", got ", groups);
  }

  [[nodiscard]] Tensor result(at::IntArrayRef shape) const {
    return at::empty(shape, first_.options());
  }

 private:
  const char* op_;
  const Tensor& first_;
};

}  // namespace

Tensor draw(const Tensor& input, int64_t /*seed*/, int64_t /*first_row*/) {
  const Arguments call("draw", input);
  call.matrix("input", input);
  return call.result(input.sizes());
}

Tensor softplus_sum(const Tensor& signal) {
  const int64_t rows = Arguments("softplus_sum", signal).matrix("signal", signal).first;
  return at::empty({rows}, signal.options().dtype(at::kDouble));
}

Tensor product(const Tensor& states, const Tensor& weight, const OptionalTensor& bias) {
  const Arguments call("product", states);
  const int64_t rows = call.matrix("states", states).first;
  const auto [inputs, outputs] = call.matrix("weight", weight);
  call.expect("states", states, {rows, inputs});
  if (bias) {
    call.expect("bias", *bias, {outputs});
  }
  return call.result({rows, outputs});
}

std::tuple<Tensor, Tensor> margins(const Tensor& weight, const Tensor& below, const Tensor& above) {
  const Arguments call("margins", weight);
  const auto [inputs, outputs] = call.matrix("weight", weight);
  call.expect("below", below, {inputs});
  call.expect("above", above, {outputs});
  return {call.result({inputs}), call.result({outputs})};
}

std::tuple<Tensor, Tensor> moments(const Tensor& below, const Tensor& above,
                                   const Tensor& row_weights, const Tensor& below_offset,
                                   const Tensor& above_offset) {
  const Arguments call("moments", below);
  const auto [rows, inputs] = call.matrix("below", below);
  const int64_t outputs = call.matrix("above", above).second;
  call.expect("above", above, {rows, outputs});
  call.expect("row_weights", row_weights, {rows});
  call.expect("below_offset", below_offset, {inputs});
  call.expect("above_offset", above_offset, {outputs});
  return {call.result({inputs, outputs}), call.result({outputs})};
}

Tensors mean_field(const Tensor& signal, TensorList weights, TensorList biases, TensorList starts,
                   int64_t steps) {
  const Arguments call("mean_field", signal);
  TORCH_CHECK(steps >= 1, "bndbm::mean_field: expected at least 1 step, got ", steps);
  TORCH_CHECK(biases.size() == weights.size() && starts.size() == weights.size(),
              "bndbm::mean_field: expected as many biases and starts as weights, got ",
              biases.size(), ", ", starts.size(), " and ", weights.size());
  const int64_t rows = call.matrix("signal", signal).first;
  Tensors values{call.result(signal.sizes())};
  for (size_t layer = 0; layer < weights.size(); ++layer) {
    const int64_t units = call.matrix("weights", weights[layer]).second;
    call.expect("weights", weights[layer], {values.back().size(1), units});
    call.expect("biases", biases[layer], {units});
    call.expect("starts", starts[layer], {units});
    values.push_back(call.result({rows, units}));
  }
  return values;
}

std::tuple<Tensors, Tensors> gibbs(TensorList states, TensorList weights, TensorList biases,
                                   int64_t sweeps, bool /*narrow*/, int64_t /*seed*/,
                                   int64_t /*first_row*/) {
  TORCH_CHECK(sweeps >= 1, "bndbm::gibbs: expected at least 1 sweep, got ", sweeps);
  TORCH_CHECK(
      !weights.empty() && states.size() == weights.size() + 1 && biases.size() == states.size(),
      "bndbm::gibbs: expected states and biases for 2 or more layers and weights between them, "
      "got ",
      states.size(), ", ", biases.size(), " and ", weights.size());
  const Arguments call("gibbs", states[0]);
  const int64_t chains = call.matrix("states", states[0]).first;
  Tensors drawn;
  Tensors probabilities;
  for (size_t layer = 0; layer < states.size(); ++layer) {
    const int64_t units = biases[layer].numel();
    call.expect("biases", biases[layer], {units});
    call.expect("states", states[layer], {chains, units});
    if (layer > 0) {
      call.expect("weights", weights[layer - 1], {biases[layer - 1].numel(), units});
    }
    drawn.push_back(call.result({chains, units}));
    if (layer % 2 == 1) {
      probabilities.push_back(call.result({chains, units}));
    }
  }
  return {drawn, probabilities};
}

void ascend_(const Tensor& parameter, const Tensor& gradient, const OptionalTensor& velocity,
             double /*rate*/, double /*momentum*/, double /*decay*/) {
  const Arguments call("ascend_", parameter);
  call.expect("gradient", gradient, parameter.sizes());
  if (velocity) {
    call.expect("velocity", *velocity, parameter.sizes());
  }
}

std::tuple<Tensor, Tensor> group_softmax(const Tensor& signal, IntArrayRef groups) {
  const Arguments call("group_softmax", signal);
  call.expect_groups(groups, signal);
  return {call.result(signal.sizes()), softplus_sum(signal)};
}

Tensor group_draw(const Tensor& input, IntArrayRef groups, int64_t /*seed*/,
                  int64_t /*first_row*/) {
  const Arguments call("group_draw", input);
  call.expect_groups(groups, input);
  return call.result(input.sizes());
}

std::tuple<Tensors, Tensors> group_gibbs(TensorList states, TensorList weights, TensorList biases,
                                         IntArrayRef groups, const OptionalTensor& held,
                                         int64_t sweeps, bool narrow, int64_t seed,
                                         int64_t first_row) {
  auto results = gibbs(states, weights, biases, sweeps, narrow, seed, first_row);
  Arguments("group_gibbs", states[0]).expect_groups(groups, states[0]);
  TORCH_CHECK(!held || (held->sizes() == states[0].sizes() && held->scalar_type() == at::kBool &&
                        held->device() == states[0].device()),
              "bndbm::group_gibbs: expected held as booleans of shape ", states[0].sizes(), " on ",
              states[0].device());
  return results;
}

TORCH_LIBRARY_IMPL(bndbm, Meta, library) {
  library.impl("draw", draw);
  library.impl("sigmoid_draw", draw);
  library.impl("softplus_sum", softplus_sum);
  library.impl("product", product);
  library.impl("margins", margins);
  library.impl("moments", moments);
  library.impl("mean_field", mean_field);
  library.impl("gibbs", gibbs);
  library.impl("ascend_", ascend_);
  library.impl("group_softmax", group_softmax);
  library.impl("group_draw", group_draw);
  library.impl("sparse_product", product);
  library.impl("group_gibbs", group_gibbs);
}

}  // namespace bndbm::ops::meta
