#include "src/training/divergence.h"

#include <fmt/format.h>

#include "src/nn/fold.h"
#include "src/nn/input.h"

namespace bndbm {
namespace {

const char* recipe_remedy(const DBMImpl& model) {
  return model.options.recipe() == Recipe::Stable ? "" : ", or the stable recipe";
}

}  // namespace

void require_health(bool healthy, const std::string& symptom, double learning_rate,
                    const char* other_remedy) {
  TORCH_CHECK(healthy, fmt::format("training diverged: {}; try a learning rate well below {:g}{}",
                                   symptom, learning_rate, other_remedy));
}

void check_magnitudes(const Tensors& tensors, double largest, double learning_rate,
                      const char* other_remedy) {
  for (const at::Tensor& tensor : tensors) {
    const auto [lowest, highest] = tensor.detach().aminmax();
    const auto found = at::maximum(-lowest, highest).item<double>();
    require_health(std::isfinite(found), "parameters are no longer finite", learning_rate,
                   other_remedy);
    require_health(found <= largest, fmt::format("a weight reached {:.3g}", found), learning_rate,
                   other_remedy);
  }
}

void check_weights(const DBMImpl& model, double learning_rate) {
  const EnergyParameters folded = fold(model);
  check_magnitudes(folded.biases, INFINITY, learning_rate, recipe_remedy(model));
  check_magnitudes(folded.weights, kLargestWeight, learning_rate, recipe_remedy(model));
}

void check_reconstruction(const DBMImpl& model, const Rows& rows, double learning_rate) {
  const EnergyParameters folded = fold(model);
  const at::Tensor visible = inference_input(model, spread_rows(rows, 100));
  const at::Tensor odds =
      log_odds(folded, infer(model, folded, visible, model.options.mean_field_steps()), 0);
  const auto loss = (at::softplus(odds) - visible * odds).mean().item<double>();
  require_health(loss <= kWorstCrossEntropy,
                 fmt::format("reconstructions are confidently wrong ({:.3g} nats a value)", loss),
                 learning_rate, recipe_remedy(model));
}

}  // namespace bndbm
