// How the first weights, and the biases beside them, learn when the visible layer has softmax
// groups. docs/tables.md gives the reasons.
#pragma once

#include <bndbm/training/gradients.h>

#include "src/training/loop.h"

namespace bndbm {

class GroupAscent {
 public:
  /// The model's visible means are those of its data.
  explicit GroupAscent(const DBMImpl& model);

  /// Makes a new model's random weights small, and those of each number smooth.
  void start_weights() const;

  /// Follows the gradients that it is for, and returns the others.
  [[nodiscard]] std::vector<Gradient> ascend(const std::vector<Gradient>& gradients, double rate,
                                             Loop& loop) const;

 private:
  // The weights of a number's bins are a combination of a few functions of the bin.
  struct Basis {
    [[nodiscard]] at::Tensor bins_in(const at::Tensor& weight) const {
      return weight.narrow(0, first, functions.size(0));
    }
    // Adam sees the coefficients of the functions in the place of the first bins.
    [[nodiscard]] at::Tensor coefficients_in(const at::Tensor& weight) const {
      return weight.narrow(0, first, functions.size(1));
    }

    int64_t first;
    at::Tensor functions;  // [bins, functions]
    at::Tensor inverse;    // [functions, bins]
  };

  void ascend_weight(const at::Tensor& ascent, double rate, Loop& loop) const;

  const DBMImpl& model_;
  std::vector<Basis> bases_;
};

}  // namespace bndbm
