#include "src/training/divergence.h"

#include <fmt/format.h>

#include "src/nn/fold.h"
#include "src/nn/rows.h"

namespace bndbm {
namespace {

constexpr double kLargestWeight = 100;
// Nats for each visible unit. A fair coin scores 0.69, and untrained models stay below 1.5.
constexpr double kWorstCrossEntropy = 3;

void require(bool healthy, const DBMImpl& model, const std::string& symptom, double learning_rate) {
  TORCH_CHECK(
      healthy,
      fmt::format("training diverged: {}; try a learning rate well below {:g}{}", symptom,
                  learning_rate,
                  model.options.recipe() == Recipe::Stable ? "" : ", or the stable recipe"));
}

}  // namespace

void check_weights(const DBMImpl& model, double learning_rate) {
  const EnergyParameters folded = fold(model);
  require(at::cat(folded.biases).isfinite().all().item<bool>(), model,
          "parameters are no longer finite", learning_rate);
  for (const at::Tensor& weight : folded.weights) {
    const auto [lowest, highest] = weight.aminmax();
    const auto largest = at::maximum(-lowest, highest).item<double>();
    require(largest <= kLargestWeight, model, fmt::format("a weight reached {:.3g}", largest),
            learning_rate);
  }
}

void check_reconstruction(const DBMImpl& model, const at::Tensor& rows, double learning_rate) {
  const EnergyParameters folded = fold(model);
  const at::Tensor visible = inference_input(model, spread_rows(rows, 100));
  const at::Tensor odds =
      log_odds(folded, infer(model, folded, visible, model.options.mean_field_steps()), 0);
  const auto loss = (at::softplus(odds) - visible * odds).mean().item<double>();
  require(loss <= kWorstCrossEntropy, model,
          fmt::format("reconstructions are confidently wrong ({:.3g} nats a value)", loss),
          learning_rate);
}

}  // namespace bndbm
