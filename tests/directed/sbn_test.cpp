#include "tests/directed/networks.h"

namespace bndbm::testing {
namespace {

// The weights are bounded, and so then are the importance weights: with a long tail, the standard
// errors that these tests rely on would be too low.
SBN random_sbn(const SBNOptions& options) {
  SBN model(options);
  model->to(torch::kDouble);
  for (const Tensor& parameter : model->parameters()) {
    parameter.detach().uniform_(-0.35, 0.35);
  }
  return model;
}

std::vector<SBN> varied_sbns() {
  return {random_sbn({0, {2, 3, 3}}), random_sbn({2, {3, 2, 2}}),
          random_sbn(SBNOptions(0, {2, 3}).bias(false)), random_sbn({3, {2}})};
}

// The definition, with autograd.
Tensor defined_log_probability(std::vector<SigmoidLayer> layers, const Tensors& states) {
  Tensor total = torch::zeros({}, torch::kDouble);
  for (size_t index = 0; index < layers.size(); ++index) {
    const Tensor a = layers[index](states[index]);
    total = total + (states[index + 1] * a - (2 * a.cosh()).log()).sum(1);
  }
  return total;
}

// Every joint state as ±1, the inputs changing slowest and the outputs fastest.
Tensors all_layer_states(const SBN& model) {
  std::vector<int64_t> sizes = model->options.sizes();
  sizes.insert(sizes.begin(), model->options.inputs());
  return (2 * all_states(model->to_bayesian_network()) - 1)
      .to(torch::kDouble)
      .split_with_sizes(sizes, 1);
}

// log p(outputs | inputs) for every pair, with those pairs as 0/1 rows.
std::tuple<Tensor, Tensor, Tensor> all_likelihoods(const SBN& model) {
  const Tensors states = all_layer_states(model);
  const int64_t inputs = 1 << model->options.inputs();
  const int64_t outputs = 1 << model->options.sizes().back();
  const Tensor rows =
      torch::arange(states[0].size(0)).view({inputs, -1, outputs}).select(1, 0).flatten();
  return {defined_log_probability(model->layers, states)
              .view({inputs, -1, outputs})
              .logsumexp(1)
              .flatten(),
          (states.front().index_select(0, rows) + 1) / 2,
          (states.back().index_select(0, rows) + 1) / 2};
}

TEST(Sbn, HasTheJointOfItsDefinitionAndOfItsBayesianNetwork) {
  for (const SBN& model : varied_sbns()) {
    const Tensors states = all_layer_states(model);
    const Tensor expected = defined_log_probability(model->layers, states);
    const BayesianNetwork network = model->to_bayesian_network();
    EXPECT_TRUE(is_close(model->log_joint(states), expected, 1e-12));
    EXPECT_TRUE(
        is_close(network.log_joint(all_states(network)) + model->options.inputs() * std::log(2),
                 expected, 1e-12));
  }
}

TEST(Sbn, SamplesItsJointOnTheTunedKernels) {
  for (SBN& model : varied_sbns()) {
    const Tensor joint = defined_log_probability(model->layers, all_layer_states(model)).softmax(0);
    model->to(torch::kFloat);
    const Tensor bits =
        torch::cat(model->sample_states(2 * random_bits({200000, model->options.inputs()}) - 1), 1)
            .gt(0);
    const Tensor cells = (bits * torch::pow(2, torch::arange(bits.size(1)).flip(0))).sum(1);
    EXPECT_TRUE(has_frequencies(cells.bincount({}, joint.numel()) / 200000.0, joint, 200000));
  }
}

TEST(Sbn, HasTheMarginalOfEnumeration) {
  for (const SBN& model : varied_sbns()) {
    const auto [expected, inputs, outputs] = all_likelihoods(model);
    EXPECT_TRUE(is_close(model->exact_log_likelihood(inputs, outputs), expected, 1e-12));
    const Estimate found = model->log_likelihood(inputs, outputs, 20000);
    EXPECT_TRUE(((found.value - expected).abs() <= 5 * found.error + 1e-12).all().item<bool>());
    EXPECT_LT(found.error.max().item<double>(), 0.1);
  }
}

TEST(Sbn, HasGradientsThatConvergeToTheEnumeratedOne) {
  for (const SBN& model : varied_sbns()) {
    const auto [logs, inputs, outputs] = all_likelihoods(model);
    logs.slice(0, 1, 4).mean().backward();
    if (model->is_generative()) {
      // The wake update follows the posterior of these rows, and the sleep update the whole joint.
      const Tensors states = all_layer_states(model);
      const Tensor joint = model->log_joint(states).view({-1, outputs.size(0)});
      const Tensor guess =
          defined_log_probability(model->recognition, {states.rbegin(), states.rend()})
              .view(joint.sizes());
      ((joint.softmax(0) * guess).slice(1, 1, 4).sum() / 3 + (joint.exp() * guess).sum())
          .backward();
    }
    constexpr int64_t kRepeats = 40;
    std::vector<std::vector<Gradient>> found(kRepeats);
    for (auto& one : found) {
      one = gradients(model, inputs.slice(0, 1, 4).repeat({10, 1}),
                      outputs.slice(0, 1, 4).repeat({10, 1}), 1000);
    }
    ASSERT_EQ(found[0].size(), model->parameters().size());
    for (size_t index = 0; index < found[0].size(); ++index) {
      const Tensor all =
          torch::stack(c10::fmap(found, [&](const auto& one) { return one[index].ascent; }));
      // Self-normalized weights have a bias of the order of 1 / samples.
      EXPECT_TRUE(is_close(all.mean(0), found[0][index].parameter.grad(),
                           5 * all.std(0).max().item<double>() / std::sqrt(kRepeats) + 0.003));
    }
  }
}

TEST(Sbn, LearnsWhatIndependentUnitsCannot) {
  const Tensor coins = random_bits({500, 1}).expand({500, 6});
  const Tensor none = torch::empty({500, 0});
  const TrainOptions options = TrainOptions().epochs(100).learning_rate(0.03);
  const SBN generative(SBNOptions(0, {3, 6}));
  fit(generative, coins, options);
  EXPECT_GT(generative->exact_log_likelihood(none, coins).mean().item<double>(),
            -std::log(2) - 0.3);

  const Tensor inputs = random_bits({500, 2});
  const Tensor outputs = torch::cat({inputs, coins}, 1);
  const SBN conditional(SBNOptions(2, {6, 8}));
  fit(conditional, inputs, outputs, options);
  EXPECT_GT(conditional->exact_log_likelihood(inputs, outputs).mean().item<double>(),
            -std::log(2) - 0.3);
}

TEST(Sbn, ALargeBiasThatCancelsConstantInputsIsNoDivergence) {
  const SBN model(SBNOptions(0, {2, 300}));
  model->recognition[0]->weight.detach().fill_(0.5);
  model->recognition[0]->bias.detach().fill_(150);
  EXPECT_TRUE(fit(model, torch::zeros({10, 300}), TrainOptions().epochs(2)));
  EXPECT_GT(model->recognition[0]->bias.min().item<double>(), 100);
}

TEST(Sbn, TakesConstantColumnsAndRefusesBadInput) {
  const SBN model(SBNOptions(0, {20, 3}));
  const Tensor rows = torch::tensor({{0.0, 1.0, 0.0}}).expand({11, 3});
  const Tensor none = torch::empty({11, 0});
  fit(model, rows, TrainOptions().epochs(50).batch_size(10));
  EXPECT_GT(model->log_likelihood(none, rows).value.min().item<double>(), -1);
  EXPECT_TRUE(same_tensors(*model->clone(), *model));
  EXPECT_THAT(error_of([&] { fit(model, rows * 255); }), HasSubstr("row 1, column 2 is 255"));
  EXPECT_THAT(error_of([&] { return model->exact_log_likelihood(none, rows); }),
              HasSubstr("at most 12 units"));
  EXPECT_THAT(error_of([&] { return model->log_joint({none, torch::ones({11, 20}), rows}); }),
              HasSubstr("-1 and 1"));
  EXPECT_THAT(error_of([&] { fit(model, rows, TrainOptions().epochs(5).learning_rate(1e4)); }),
              HasSubstr("diverged"));
}

}  // namespace
}  // namespace bndbm::testing
