#include <ATen/ATen.h>

#include "src/engine/connection.h"
#include "torch_ops/groups.h"

namespace bndbm::engine {
namespace {

class Dense : public Connection {
 public:
  Dense(const at::Tensor& weight, Kernels kernels)
      : Connection(weight), is_tuned_(kernels == Kernels::Tuned) {}

  at::Tensor up(const at::Tensor& below, const at::Tensor& bias) const override {
    return send(below, weight, bias);
  }

  at::Tensor down(const at::Tensor& above, const at::Tensor& bias) const override {
    if (is_tuned_ && weight.is_cpu() && !transposed_.defined()) {
      transposed_ = weight.t().contiguous();
    }
    return send(above, transposed_.defined() ? transposed_ : weight.t(), bias);
  }

  std::tuple<at::Tensor, at::Tensor> moments(const at::Tensor& below, const at::Tensor& above,
                                             const at::Tensor& row_weights,
                                             const at::Tensor& below_offset,
                                             const at::Tensor& above_offset) const override {
    return ops::moments(below, above, row_weights, below_offset, above_offset);
  }

  ConnectionPointer with(const at::Tensor& other) const override {
    return dense(other, is_tuned_ ? Kernels::Tuned : Kernels::Differentiable);
  }

  bool is_fusable() const override { return is_tuned_; }
  Script script() const override { return {"torch.addmm(t, x, w)", "torch.addmm(t, x, w.t())"}; }

 private:
  at::Tensor send(const at::Tensor& states, const at::Tensor& matrix,
                  const at::Tensor& bias) const {
    if (bias.dim() == 1) {
      return is_tuned_ ? ops::product(states, matrix, bias) : at::addmm(bias, states, matrix);
    }
    const at::Tensor sent = is_tuned_ ? ops::product(states, matrix) : states.mm(matrix);
    return sent.size(0) == bias.size(0) ? sent.add_(bias) : sent + bias;
  }

  bool is_tuned_;
  mutable at::Tensor transposed_;
};

class Gathering final : public Dense {
 public:
  explicit Gathering(const at::Tensor& weight) : Dense(weight, Kernels::Tuned) {}

  at::Tensor up(const at::Tensor& below, const at::Tensor& bias) const override {
    return bias.dim() == 1 ? ops::sparse_product(below, weight, bias)
                           : ops::sparse_product(below, weight) + bias;
  }

  // `below` stays sparse: its offset is a rank-one correction.
  std::tuple<at::Tensor, at::Tensor> moments(const at::Tensor& below, const at::Tensor& above,
                                             const at::Tensor& row_weights,
                                             const at::Tensor& below_offset,
                                             const at::Tensor& above_offset) const override {
    const at::Tensor centered = above - above_offset;
    const at::Tensor sums = std::get<1>(ops::margins(centered, row_weights, above_offset));
    const at::Tensor pairs = ops::sparse_product(below.t(), centered * row_weights.unsqueeze(1));
    return {pairs.addcmul_(below_offset.unsqueeze(1), sums, -1), sums};
  }

  ConnectionPointer with(const at::Tensor& other) const override { return gathering(other); }
};

}  // namespace

ConnectionPointer gathering(const at::Tensor& weight) {
  return std::make_shared<Gathering>(weight);
}

ConnectionPointer dense(const at::Tensor& weight, Kernels kernels) {
  return std::make_shared<Dense>(weight, kernels);
}

}  // namespace bndbm::engine
