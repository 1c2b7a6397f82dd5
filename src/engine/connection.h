// The weights between two layers.
#pragma once

#include <bndbm/ops.h>

#include <memory>
#include <string>

namespace bndbm::engine {

/// It lives for one call on one thread, and may keep what it derives from its weight.
class Connection {
 public:
  /// TorchScript expressions for `up` and `down` of the states `x`, the weight `w` and the bias
  /// `t`.
  struct Script {
    std::string up;
    std::string down;
  };

  explicit Connection(at::Tensor weight) : weight(std::move(weight)) {}
  virtual ~Connection() = default;

  /// `bias`, [units] or [rows, units], plus what one side sends to the other. States of one row
  /// stand for all rows.
  [[nodiscard]] virtual at::Tensor up(const at::Tensor& below, const at::Tensor& bias) const = 0;
  [[nodiscard]] virtual at::Tensor down(const at::Tensor& above, const at::Tensor& bias) const = 0;

  /// The sums for the gradients of the weight and of the bias above, as `ops::moments` has them.
  [[nodiscard]] virtual std::tuple<at::Tensor, at::Tensor> moments(
      const at::Tensor& below, const at::Tensor& above, const at::Tensor& row_weights,
      const at::Tensor& below_offset, const at::Tensor& above_offset) const = 0;

  /// The same kind of connection with another weight.
  [[nodiscard]] virtual std::shared_ptr<const Connection> with(const at::Tensor& other) const = 0;
  /// Whether the fused ops can take `weight` in its place.
  [[nodiscard]] virtual bool is_fusable() const { return false; }
  [[nodiscard]] virtual Script script() const = 0;

  at::Tensor weight;
};
using ConnectionPointer = std::shared_ptr<const Connection>;

/// The library's ops are the quicker, and only ATen's let autograd through.
enum class Kernels : uint8_t { Tuned, Differentiable };

/// Every unit below to every unit above, by a weight [units below, units above].
ConnectionPointer dense(const at::Tensor& weight, Kernels kernels = Kernels::Tuned);

/// The same above a layer of softmax groups: it gathers the weight rows of the units that are on.
ConnectionPointer gathering(const at::Tensor& weight);

}  // namespace bndbm::engine
