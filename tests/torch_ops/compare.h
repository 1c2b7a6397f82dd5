// Runs a tuned kernel and its reference over instruction sets, odd sizes and strides.
#pragma once

#include "tests/support/support.h"
#include "torch_ops/groups.h"

namespace bndbm::testing {

struct Shape {
  int64_t rows;
  int64_t inputs;
  int64_t outputs;
};

inline const std::vector<Shape> kShapes{{1, 1, 1},    {3, 5, 7},      {16, 32, 64},
                                        {17, 33, 15}, {131, 70, 301}, {403, 9, 35}};

using Layout = Tensor (*)(const Tensor&);

inline Tensor as_is(const Tensor& tensor) { return tensor.to(test_device()); }

inline Tensor column_major(const Tensor& tensor) { return as_is(tensor).t().contiguous().t(); }

inline Tensor with_gaps(const Tensor& tensor) {
  return torch::stack({as_is(tensor), as_is(tensor)}, -1).select(-1, 1);
}

using Match = ::testing::AssertionResult (*)(const Tensor&, const Tensor&, double);

// Probabilities differ by about 1e-7 between kernels, so about one random number in ten million
// falls between the two, and that row goes its own way. One row in a hundred may.
inline ::testing::AssertionResult has_close_draws(const Tensor& actual, const Tensor& wanted,
                                                  double within) {
  const Tensor same = (actual - wanted).abs().le(within).all(1);
  const int64_t forks = same.size(0) - same.sum().item<int64_t>();
  return forks <= same.size(0) / 100 ? is_close(actual.index({same}), wanted.index({same}), within)
                                     : ::testing::AssertionFailure() << forks << " rows differ";
}

// Runs `op` tuned and as the reference, on equal random inputs.
inline void compare(double tolerance, const std::function<Tensors(Shape, Layout)>& op,
                    Match match = is_close) {
  for (const Shape& shape : kShapes) {
    SCOPED_TRACE(c10::str(shape.rows, " x ", shape.inputs, " x ", shape.outputs));
    const auto run = [&](Layout layout) {
      torch::manual_seed(test_seed() + shape.rows);
      return op(shape, layout);
    };
    const Tensors expected = [&] {
      const ops::ReferenceGuard guard;
      return run(as_is);
    }();
    const auto expect = [](const Tensors& actual, const Tensors& wanted, double within,
                           Match agree) {
      ASSERT_EQ(actual.size(), wanted.size());
      for (size_t index = 0; index < actual.size(); ++index) {
        EXPECT_TRUE(agree(actual[index], wanted[index], within)) << "result " << index;
      }
    };
    const auto check = [&] {
      for (const Layout layout : {as_is, column_major, with_gaps}) {
        expect(run(layout), expected, tolerance, match);
      }
      Tensors alone;
      with_threads(1, [&] { alone = run(as_is); });
      with_threads(test_device().is_cpu() ? 3 : 1, [&] { expect(run(as_is), alone, 0, is_close); });
    };
    test_device().is_cpu() ? for_each_instruction_set(check) : check();
  }
}

struct Stack {
  Stack(Shape shape, size_t layers, Layout layout) {
    const std::array sizes{shape.inputs, shape.outputs, int64_t{19}, int64_t{2}};
    for (size_t layer = 0; layer < layers; ++layer) {
      if (layer > 0) {
        weights.push_back(layout(torch::randn({sizes.at(layer - 1), sizes.at(layer)}) / 4));
      }
      biases.push_back(layout(torch::randn({sizes.at(layer)})));
      starts.push_back(layout(torch::rand({sizes.at(layer)})));
      states.push_back(layout(random_bits({shape.rows, sizes.at(layer)})));
    }
  }

  Tensors weights;
  Tensors biases;
  Tensors starts;
  Tensors states;
};

// Groups of 1, 2, 3, 17 and 40 units in turn, and whatever is left.
inline std::vector<int64_t> groups_in(int64_t units) {
  std::vector<int64_t> groups;
  for (const std::array sizes{1, 2, 3, 17, 40}; units > 0; units -= groups.back()) {
    groups.push_back(std::min<int64_t>(sizes.at(groups.size() % sizes.size()), units));
  }
  return groups;
}

inline Tensor group_states(int64_t rows, int64_t units) {
  const ops::ReferenceGuard guard;
  return ops::group_draw(
      std::get<0>(ops::group_softmax(torch::zeros({rows, units}), groups_in(units))),
      groups_in(units), RandomKey::from({}));
}

}  // namespace bndbm::testing
