// What a host program has set for its own networks does not reach our results.
#include <ATen/autocast_mode.h>
#include <c10/util/ScopeExit.h>

#include "tests/support/learners.h"

namespace bndbm::testing {
namespace {

template <typename Work>
auto under_autocast_and_tf32(const Work& work) {
  const auto set = [](bool on) {
    at::autocast::set_autocast_enabled(test_device().type(), on);
    at::globalContext().setAllowTF32CuBLAS(on && test_device().is_cuda());
  };
  set(true);
  const auto reset = c10::make_scope_exit([&] { set(false); });
  return work();
}

TEST(Device, AutocastAndTf32ChangeNoInference) {
  DBM model = random_model({64, 48, 24});
  SBN belief(SBNOptions(0, {4, 6, 64}));
  model->to(test_device(), torch::kFloat);
  belief->to(test_device());
  Classifier classifier(model, 3);
  const Tensor rows = random_bits({40, 64}).to(test_device());
  const auto results = [&]() -> Tensors {
    torch::manual_seed(test_seed());
    const EnergyParameters folded = model->energy_parameters();
    const auto ais_options = AisOptions().chains(8).temperatures(20);
    return {model->forward(rows),
            model->reconstruct(rows),
            model->sample(8, 3),
            unnormalized_bound(folded, mean_field(folded, rows, 3)),
            unnormalized_likelihood(folded, rows, 4).rows,
            torch::tensor(ais(folded, ais_options).value, torch::kDouble),
            classifier->forward(rows),
            belief->forward(rows),
            belief->log_likelihood(rows.slice(1, 0, 0), rows, 3).value};
  };
  // Reference kernels stand for layers that are too large for the fused ones.
  for (const bool is_reference : {false, true}) {
    const auto guard = is_reference ? std::make_unique<ops::ReferenceGuard>() : nullptr;
    const Tensors expected = results();
    const Tensors found = under_autocast_and_tf32(results);
    for (size_t index = 0; index < found.size(); ++index) {
      EXPECT_TRUE(is_close(found[index], expected[index], 0)) << index << " " << is_reference;
    }
  }
}

TEST(Device, AutocastChangesNoTraining) {
  for (const Learner& learner : learners()) {
    const auto train = [&] {
      const auto model = learner.start->clone();
      model->to(test_device(), torch::kFloat);
      learner.fit(model, TrainOptions().epochs(2).batch_size(8));
      return torch::nn::utils::parameters_to_vector(model->parameters());
    };
    EXPECT_TRUE(is_close(under_autocast_and_tf32(train), train(), 1e-4)) << learner.name;
  }
}

TEST(Device, OpsTakeHalvesAsFloatsUnderAutocast) {
  const Tensor states = torch::rand({5, 7}).to(test_device(), torch::kBFloat16);
  const Tensor weight = torch::rand({7, 3}).to(test_device());
  EXPECT_TRUE(under_autocast_and_tf32([&] {
                return ops::product(states, weight);
              }).equal(ops::product(states.to(torch::kFloat), weight)));
}

}  // namespace
}  // namespace bndbm::testing
