// The tuned kernels of ops.h and groups.h against their references.
#include "tests/support/process.h"
#include "tests/torch_ops/compare.h"

namespace bndbm::testing {
namespace {

TEST(Kernels, Draws) {
  const RandomKey key{-0x123456789abcdef, 1000};
  compare(0, [&](Shape shape, Layout layout) -> Tensors {
    return {ops::draw(layout(torch::rand({shape.rows, shape.outputs})), key)};
  });
  const auto from_odds = [&](Shape shape, Layout layout) -> Tensors {
    return {ops::sigmoid_draw(layout(3 * torch::randn({shape.rows, shape.outputs})), key)};
  };
  compare(0, from_odds, has_close_draws);
}

TEST(Kernels, SoftplusSum) {
  // With one lane, 301 terms of about 2 are summed in float32: a rounding error near 1e-6.
  compare(5e-6, [](Shape shape, Layout layout) -> Tensors {
    return {ops::softplus_sum(layout(4 * torch::randn({shape.rows, shape.outputs}))) /
            shape.outputs};
  });
}

TEST(Kernels, ProductOfBinaryGreyAndNearlyBinaryStates) {
  compare(5e-5, [](Shape shape, Layout layout) -> Tensors {
    const Tensor weight = layout(torch::randn({shape.inputs, shape.outputs}));
    const Tensor bias = layout(torch::randn({shape.outputs}));
    const Tensor binary = random_bits({shape.rows, shape.inputs});
    const Tensor nearly = binary.clone().index_put_({-1, -1}, 0.5);
    return {
        ops::product(layout(binary), weight, bias), ops::product(layout(nearly), weight),
        ops::product(layout(torch::rand_like(binary)), weight, bias),
        ops::product(layout(binary), weight, layout(torch::randn({shape.rows, shape.outputs})))};
  });
}

TEST(Kernels, Margins) {
  compare(5e-5, [](Shape shape, Layout layout) -> Tensors {
    const auto [below, above] = ops::margins(layout(torch::randn({shape.rows, shape.outputs})),
                                             layout(torch::linspace(0, 1, shape.rows)),
                                             layout(torch::linspace(-1, 1, shape.outputs)));
    return {below, above};
  });
}

TEST(Kernels, Moments) {
  compare(5e-5, [](Shape shape, Layout layout) {
    const Tensor above = layout(torch::rand({shape.rows, shape.outputs}));
    const Tensor row_weights = layout(torch::randn({shape.rows}));
    const Tensor below_offset = layout(torch::rand({shape.inputs}));
    const Tensor above_offset = layout(torch::rand({shape.outputs}));
    Tensors results;
    for (const Tensor& below :
         {random_bits({shape.rows, shape.inputs}), torch::rand({shape.rows, shape.inputs})}) {
      const auto [pairs, units] =
          ops::moments(layout(below), above, row_weights, below_offset, above_offset);
      results.insert(results.end(), {pairs, units});
    }
    return results;
  });
}

TEST(Kernels, MeanField) {
  for (const size_t layers : {1, 2, 4}) {
    compare(2e-5, [layers](Shape shape, Layout layout) {
      const Stack stack(shape, layers, layout);
      return ops::mean_field(stack.states[0], stack.weights, at::TensorList(stack.biases).slice(1),
                             at::TensorList(stack.starts).slice(1), 3);
    });
  }
}

// A GPU's kernel adds its signals up anew now and then, and has more units than threads here.
TEST(Kernels, LongChainsOfWideLayers) {
  const Stack stack({200, 1100, 12}, 3, as_is);
  const auto run = [&] {
    return torch::cat(
        std::get<0>(ops::gibbs(stack.states, stack.weights, stack.biases, 35, false, {3})), 1);
  };
  const Tensor tuned = run();
  const ops::ReferenceGuard guard;
  // Each chain meets 40,000 random numbers, so up to one in thirty may go its own way.
  EXPECT_GT(tuned.eq(run()).all(1).sum().item<int>(), 180);
}

// Both kernels read one random stream, so the chains take the very same path.
TEST(Kernels, GibbsOnTheWideGrid) {
  for (const size_t layers : {2, 3, 4}) {
    const auto chains = [layers](Shape shape, Layout layout) -> Tensors {
      const Stack stack(shape, layers, layout);
      auto [states, probabilities] =
          ops::gibbs(stack.states, stack.weights, stack.biases, 3, false, {7, 5});
      states.insert(states.end(), probabilities.begin(), probabilities.end());
      return {torch::cat(states, 1)};
    };
    compare(1e-5, chains, has_close_draws);
  }
}

TEST(Kernels, GroupSoftmaxAndDraws) {
  compare(5e-6, [](Shape shape, Layout layout) -> Tensors {
    const Tensor signal =
        4 * torch::randn({shape.rows, shape.outputs}) + 100 * torch::randn({shape.rows, 1}).gt(2);
    const auto [means, logs] = ops::group_softmax(layout(signal), groups_in(shape.outputs));
    return {means, logs / shape.outputs / 20};
  });
  const auto draws = [](Shape shape, Layout layout) -> Tensors {
    return {ops::group_draw(layout(torch::rand({shape.rows, shape.outputs})),
                            groups_in(shape.outputs), {3, 9})};
  };
  compare(0, draws, has_close_draws);
}

TEST(Kernels, SparseProductEitherWayRound) {
  compare(5e-5, [](Shape shape, Layout layout) -> Tensors {
    const Tensor states =
        layout(group_states(shape.rows, shape.inputs) * torch::rand({shape.rows, 1}));
    return {ops::sparse_product(states, layout(torch::randn({shape.inputs, shape.outputs})),
                                layout(torch::randn({shape.outputs}))),
            ops::sparse_product(states.t(), layout(torch::randn({shape.rows, shape.outputs})))};
  });
}

TEST(Kernels, GibbsOverGroupsFreeAndHeld) {
  for (const size_t layers : {2, 3}) {
    const auto chains = [layers](Shape shape, Layout layout) -> Tensors {
      Stack stack(shape, layers, layout);
      const std::vector<int64_t> groups = groups_in(shape.inputs);
      stack.states[0] = layout(group_states(shape.rows, shape.inputs));
      const Tensor held = torch::rand({shape.rows, std::ssize(groups)})
                              .lt(0.5)
                              .repeat_interleave(torch::tensor(groups), 1);
      const auto mask = layers == 3 ? std::optional(layout(held)) : std::nullopt;
      auto [states, probabilities] = ops::group_gibbs(stack.states, stack.weights, stack.biases,
                                                      groups, mask, 2, false, {7, 5});
      states.insert(states.end(), probabilities.begin(), probabilities.end());
      return {torch::cat(states, 1)};
    };
    compare(1e-5, chains, has_close_draws);
  }
}

// With one unit of a layer on, the log-odds of the next are one row of the weights in use.
Tensor weights_in_use(const Tensor& weight, bool narrow) {
  const int64_t units = weight.size(0);
  const Tensor states = torch::eye(units);
  Tensors rows;
  for (int64_t unit = 0; unit < 4; ++unit) {
    const Tensors biases{(2 * states[unit] - 1) * 1e4, torch::zeros({weight.size(1)})};
    const Tensors start{states.slice(0, 0, 1), torch::zeros({1, weight.size(1)})};
    rows.push_back(std::get<1>(ops::gibbs(start, {weight}, biases, 1, narrow, {}))[0].logit());
  }
  return torch::cat(rows);
}

TEST(Kernels, NarrowWeightsKeepTheirErrorBound) {
  const Tensor weight = torch::randn({300, 40});
  const Tensor coarsest = weight * (250 / weight.abs().sum(0).max());
  for_each_instruction_set([&] {
    EXPECT_TRUE(is_close(weights_in_use(coarsest, true), coarsest.slice(0, 0, 4), 1.0 / 256));
    EXPECT_FALSE(is_close(weights_in_use(coarsest, true), coarsest.slice(0, 0, 4), 1.0 / 512));
    EXPECT_TRUE(is_close(weights_in_use(coarsest, false), coarsest.slice(0, 0, 4), 2e-5));
    // Larger weights would need a coarser grid, so they get the wide one.
    EXPECT_TRUE(
        is_close(weights_in_use(coarsest * 1.1, true), coarsest.slice(0, 0, 4) * 1.1, 2e-5));
  });
}

TEST(Kernels, NarrowSignalsDoNotOverflowWithEveryUnitOn) {
  const Tensors biases{torch::full({999}, 50.0), torch::full({3}, -199.8)};
  const Tensors states{torch::ones({2, 999}), torch::ones({2, 3})};
  for_each_instruction_set([&] {
    const auto [drawn, odd] = ops::gibbs(states, {torch::full({999, 3}, 0.2)}, biases, 2, true, {});
    EXPECT_TRUE(is_close(odd[0].logit(), torch::zeros({2, 3}), 999.0 / 256));
  });
}

TEST(Kernels, NarrowGibbsDependsOnNeitherThreadsNorShards) {
  const Stack stack({131, 70, 301}, 3, as_is);
  const auto run = [&](int64_t first) {
    const Tensors states =
        c10::fmap(stack.states, [&](const Tensor& all) { return all.slice(0, first); });
    return torch::cat(
        std::get<0>(ops::gibbs(states, stack.weights, stack.biases, 4, true, {3, first})), 1);
  };
  const Tensor whole = run(0);
  for (const int threads : {1, 3}) {
    with_threads(threads, [&] { EXPECT_TRUE(run(40).equal(whole.slice(0, 40))); });
  }
}

TEST(Kernels, Ascend) {
  compare(1e-6, [](Shape shape, Layout layout) -> Tensors {
    const auto random = [&] { return layout(torch::randn({shape.rows, shape.outputs})); };
    const Tensors tensors{random(), random(), random(), random()};
    ops::ascend_(tensors[0], tensors[1], tensors[2], 0.1, 0.9, 0.01);
    ops::ascend_(tensors[3], tensors[1], {}, 0.1, 0, 0.01);
    return tensors;
  });
}

TEST(Kernels, SaturatedSignalsAreCertain) {
  const Tensor signal = as_is(torch::tensor({-1e30F, -100.0F, 100.0F, 1e30F}).repeat({500, 1}));
  const Tensor on = (signal > 0).to(torch::kFloat);
  for_each_instruction_set([&] {
    EXPECT_TRUE(ops::sigmoid_draw(signal, {}).equal(on));
    EXPECT_TRUE(ops::draw(on, {}).equal(on));
    EXPECT_TRUE(is_close(ops::mean_field(signal, {}, {}, {}, 1)[0], on, 1e-7));
    EXPECT_TRUE(is_close(ops::softplus_sum(signal.slice(1, 0, 3)), torch::full({500}, 100), 1e-5));
  });
}

TEST(Kernels, PassNanOnAsTheReferenceDoes) {
  compare(5e-5, [](Shape shape, Layout layout) {
    const auto spoiled = [&](const Tensor& values) {
      const Tensor copy = values.contiguous().clone();
      copy.view(-1)[copy.numel() / 2] = NAN;
      return layout(copy);
    };
    const Stack stack(shape, 2, layout);
    const Tensor signal = spoiled(torch::randn({shape.rows, shape.inputs}));
    const auto [states, odd] = ops::gibbs(
        stack.states, stack.weights, {stack.biases[0], spoiled(stack.biases[1])}, 2, false, {1});
    const Tensors results{
        ops::draw(signal, {}),
        ops::sigmoid_draw(signal, {}),
        ops::softplus_sum(signal),
        ops::product(signal, stack.weights[0]),
        ops::product(stack.states[0], spoiled(stack.weights[0])),
        std::get<1>(ops::margins(spoiled(stack.weights[0]), stack.biases[0], stack.biases[1])),
        std::get<0>(ops::moments(stack.states[0], spoiled(stack.states[1]),
                                 layout(torch::ones({shape.rows})), stack.starts[0],
                                 stack.starts[1])),
        ops::mean_field(signal, {}, {}, {}, 1)[0],
        ops::mean_field(signal, stack.weights, {stack.biases[1]}, {stack.starts[1]}, 2)[1],
        odd[0]};
    Tensors marks =
        c10::fmap(results, [](const Tensor& one) { return one.isnan().to(torch::kFloat); });
    marks.push_back(results[1].masked_select(signal.isnan()));
    marks.push_back(states[1].masked_select(odd[0].isnan()));
    return marks;
  });
}

TEST(Kernels, MetaGivesShapesWithoutData) {
  const Stack stack({5, 3, 4}, 3, [](const Tensor& tensor) { return tensor.to(torch::kMeta); });
  const auto [states, odd] = ops::gibbs(stack.states, stack.weights, stack.biases, 2, true, {});
  EXPECT_TRUE(states[2].is_meta());
  EXPECT_EQ(states[2].sizes(), at::IntArrayRef({5, 19}));
  EXPECT_EQ(odd[0].sizes(), at::IntArrayRef({5, 4}));
  EXPECT_EQ(ops::product(states[0], stack.weights[0]).sizes(), at::IntArrayRef({5, 4}));
  EXPECT_EQ(ops::softplus_sum(ops::sigmoid_draw(states[0], {})).scalar_type(), torch::kDouble);
}

TEST(Kernels, UpdatesInPlaceAreSeenByAutograd) {
  const Tensor weight = as_is(torch::ones({3})).requires_grad_();
  const Tensor velocity = torch::zeros_like(weight);
  const Tensor loss = weight.square().sum();
  ops::ascend_(weight, torch::ones_like(velocity), velocity, 0.1, 0.5, 0);
  EXPECT_GT(velocity._version(), 0);
  EXPECT_THAT(error_of([&] { loss.backward(); }), HasSubstr("modified by an inplace operation"));
}

TEST(Ops, PassOpcheck) {
  if (!python_has("torch") || !test_device().is_cpu()) {
    GTEST_SKIP() << "this needs Python with torch, and scripts/gpu_check.sh does it on a GPU";
  }
  const Outcome outcome =
      run_in(Folder(), python("torch_ops/opcheck.py") + " '" BNDBM_LIBRARY "' cpu");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST(Kernels, RefuseMismatchedArguments) {
  const Tensor states = torch::ones({2, 3});
  EXPECT_THAT(error_of([&] { ops::product(states, torch::ones({4, 5})); }),
              HasSubstr("shape [2, 4], got [2, 3]"));
  EXPECT_THAT(error_of([&] { ops::product(states, torch::ones({3, 5}, torch::kDouble)); }),
              HasSubstr("as float"));
  EXPECT_THAT(error_of([&] { ops::draw(states[0], {}); }), HasSubstr("2 dimensions"));
  EXPECT_THAT(error_of([&] { ops::gibbs({states}, {}, {}, 1, true, {}); }),
              HasSubstr("2 or more layers"));
  EXPECT_THAT(error_of([&] {
                ops::product(states, torch::ones({3, 5}).requires_grad_()).sum().backward();
              }),
              HasSubstr("not implemented"));
}

}  // namespace
}  // namespace bndbm::testing
