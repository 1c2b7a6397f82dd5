// The kernels of learning.h against their references. The tests of gradients, training and
// annealing check the references' mathematics.
#include "torch_ops/learning.h"

#include "tests/torch_ops/compare.h"

namespace bndbm::testing {
namespace {

ops::Norm random_norm(int64_t layer, int64_t units, Layout layout) {
  const auto random = [&] { return layout(torch::rand({units}) + 0.5); };
  return {layer, random(), random(), random(), random(), 0.01};
}

Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  std::erase_if(first, [](const Tensor& one) { return !one.defined(); });
  return first;
}

TEST(Kernels, UniformNumbers) {
  compare(0, [](Shape shape, Layout layout) -> Tensors {
    return {ops::uniform(layout(torch::zeros({shape.rows, shape.outputs})), {5, 70})};
  });
}

TEST(Kernels, FoldWithAnyLayersNormalizedOrCentered) {
  for (const auto& normalized : std::vector<std::vector<int64_t>>{{}, {3}, {1, 2}}) {
    compare(5e-5, [&](Shape shape, Layout layout) {
      const Stack stack(shape, 4, layout);
      const auto norms = c10::fmap(normalized, [&](int64_t layer) {
        return random_norm(layer, stack.biases[layer].size(0), layout);
      });
      Tensors results;
      for (const Tensors& offsets : {Tensors(), stack.starts}) {
        const ops::Folded folded = ops::fold(stack.weights, stack.biases, offsets, norms);
        results = joined(joined(joined(results, folded.weights), folded.biases), folded.gains);
      }
      return results;
    });
  }
}

TEST(Kernels, MeanFieldWithoutTheFold) {
  for (const size_t layers : {2, 4}) {
    compare(2e-5, [&](Shape shape, Layout layout) {
      const Stack stack({std::min<int64_t>(shape.rows, 4), shape.inputs, shape.outputs}, layers,
                        layout);
      const Tensor rows = layout(torch::rand({stack.states[0].size(0), shape.inputs}));
      const std::vector norms{random_norm(1, shape.outputs, layout)};
      return joined(
          ops::unfolded_mean_field(rows, stack.weights, stack.biases, stack.starts, norms,
                                   stack.starts, 3),
          ops::unfolded_mean_field(rows, stack.weights, stack.biases, {}, {}, stack.starts, 1));
    });
  }
}

TEST(Kernels, ThreadsShareTheLayersOfOneRowAndChangeNothing) {
  Tensors weights;
  Tensors biases{torch::randn({530})};
  for (const int64_t units : {300, 777, 21}) {
    weights.push_back(torch::randn({biases.back().size(0), units}) / 20);
    biases.push_back(torch::randn({units}));
  }
  const Tensors starts = c10::fmap(biases, [](const Tensor& bias) { return bias.sigmoid(); });
  const Tensor row = torch::rand({1, 530});
  const auto values = [&] {
    return torch::cat(ops::unfolded_mean_field(row, weights, biases, starts, {}, starts, 4), 1);
  };
  Tensor alone;
  with_threads(1, [&] { alone = values(); });
  with_threads(3, [&] { EXPECT_TRUE(values().equal(alone)); });
  const ops::ReferenceGuard guard;
  EXPECT_TRUE(is_close(alone, values(), 2e-5));
}

TEST(Kernels, SignalsAndTheirStatistics) {
  compare(5e-5, [](Shape shape, Layout layout) {
    const Stack stack(shape, 3, layout);
    const Tensor signal = ops::centered_product(stack.states[0], stack.weights[0], stack.biases[1],
                                                stack.starts[0], stack.biases[0]);
    const Tensor plain =
        ops::centered_product(stack.states[0], stack.weights[0], stack.biases[1], {}, {});
    const ops::Norm norm = random_norm(1, shape.outputs, layout);
    const auto [deviation, square] = ops::spread(layout(signal), norm.mean, 2 * shape.rows);
    ops::track_(norm.mean, norm.variance, deviation, square, 0.1);
    return joined({signal, plain, deviation, square, norm.mean, norm.variance},
                  ops::column_means(stack.states, 2 * shape.rows));
  });
}

TEST(Kernels, ContrastAndScaleAscent) {
  compare(2e-5, [](Shape shape, Layout layout) {
    const Stack data(shape, 3, layout);
    const Stack chains({7, shape.inputs, shape.outputs}, 3, layout);
    const ops::Contrast plain = ops::contrast(data.states, chains.states, {}, shape.rows, 7);
    const ops::Contrast sums =
        ops::contrast(data.states, chains.states, data.starts, 2 * shape.rows, 9);
    const Tensor middle =
        ops::scale_ascent(data.weights, sums.pairs, data.starts[0], data.starts[2], sums.units[1],
                          data.biases[1], random_norm(1, shape.outputs, layout));
    const Tensor top = ops::scale_ascent(data.weights[1], sums.pairs[1], {}, {}, sums.units[2],
                                         data.biases[2], random_norm(2, 19, layout));
    return joined(joined(joined(plain.units, plain.pairs), joined(sums.units, sums.pairs)),
                  {middle, top});
  });
}

TEST(Kernels, UpdatesOfParameters) {
  compare(2e-6, [](Shape shape, Layout layout) {
    const Stack own(shape, 2, layout);
    const Stack other(shape, 2, layout);
    ops::ascend_all_({own.weights[0], own.biases[0]}, {other.weights[0], other.biases[0]},
                     {0.1, 0.2}, {0.5, 0});
    ops::pull_(own.biases[1], other.biases[1], 0.3, 0.2, 2);
    const Tensor weak = layout(other.weights[0] * as_is(torch::rand({shape.outputs}) + 0.1));
    ops::keep_input_(weak, own.starts[0], 0, 1, 0.1);
    return Tensors{own.weights[0], own.biases[0], own.biases[1], weak};
  });
}

// The steps magnify rounding errors about 500 times.
TEST(Kernels, Orthogonalize) {
  compare(2e-4, [](Shape shape, Layout layout) {
    const auto one = [&] {
      return ops::orthogonalize(layout(torch::randn({shape.rows, shape.outputs})));
    };
    return Tensors{one(), one()};
  });
}

TEST(Kernels, AnnealBernoulliUnitsAndGroups) {
  if (test_device().is_cpu()) {
    GTEST_SKIP() << "only a GPU has a kernel of its own";
  }
  for (const bool has_groups : {false, true}) {
    const auto chains = [&](Shape shape, Layout layout) -> Tensors {
      const Stack stack(shape, has_groups ? 3 : 4, layout);
      auto [states, log_weights] =
          ops::anneal(stack.states, stack.weights, stack.biases, stack.starts,
                      has_groups ? groups_in(shape.inputs) : std::vector<int64_t>(),
                      layout(torch::tensor({0.0F, 0.3F, 0.4F, 1.0F})), 11, {7, 5});
      return {torch::cat(joined(states, {log_weights.unsqueeze(1)}), 1)};
    };
    compare(5e-4, chains, has_close_draws);
  }
}

TEST(Kernels, NoteTheFirstStray) {
  const auto noted = [](const Tensor& rows, at::IntArrayRef groups, bool gaps) {
    const Tensor note = as_is(torch::tensor(999'999));
    ops::note_strays_(note, column_major(rows), groups, 0, 1, gaps, 10);
    return note.item<int64_t>();
  };
  for (const auto dtype : {torch::kFloat, torch::kDouble}) {
    const Tensor rows = group_states(300, 6).to(dtype);
    EXPECT_EQ(noted(rows, {1, 2, 3}, false), 999'999);
    const auto with = [&](int64_t first, int64_t end, double value) {
      return rows.clone().index_put_({-1, torch::indexing::Slice(first, end)}, value);
    };
    EXPECT_EQ(noted(with(3, 6, NAN), {1, 2, 3}, true), 999'999);
    EXPECT_EQ(noted(with(3, 6, NAN), {1, 2, 3}, false), 309 * 6 + 3);
    EXPECT_EQ(noted(with(4, 6, NAN), {1, 2, 3}, true), 309 * 6 + 3);
    EXPECT_EQ(noted(with(1, 3, 0.4), {1, 2, 3}, true), 309 * 6 + 1);
    rows[290][0] = 1.5;
    EXPECT_EQ(noted(rows, {}, false), 300 * 6);
    rows[200].slice(0, 3).fill_(NAN);
    EXPECT_EQ(noted(rows, {1, 2, 3}, true), 300 * 6);
    EXPECT_EQ(noted(rows, {}, false), 210 * 6 + 3);
    rows[100].slice(0, 1, 3).fill_(1);
    EXPECT_EQ(noted(rows, {1, 2, 3}, true), 110 * 6 + 1);
  }
}

}  // namespace
}  // namespace bndbm::testing
