#include "src/training/divergence.h"

#include <fmt/format.h>

#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/recipe.h"

namespace bndbm {

void require_health(bool healthy, const std::string& symptom, double learning_rate,
                    const char* other_remedy) {
  if (!healthy) {
    throw Divergence(
        symptom, fmt::format("try a learning rate well below {:g}{}", learning_rate, other_remedy));
  }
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
  const engine::Machine folded = fold(model);
  check_magnitudes(folded.biases, INFINITY, learning_rate, rules_of(model.options).remedy);
  check_magnitudes(folded.weights(), kLargestWeight, learning_rate, rules_of(model.options).remedy);
}

void check_reconstruction(const DBMImpl& model, const Rows& rows, double learning_rate) {
  const engine::Machine folded = fold(model);
  const Tensors values = infer(folded, inference_input(model, spread_rows(rows, 100)),
                               model.options.mean_field_steps());
  const at::Tensor& visible = values[0];
  const at::Tensor signal = folded.signal(values, 0);
  const at::Tensor losses = folded.units[0]->log_normalizer(signal) - (visible * signal).sum(1);
  // Real values can lie any distance out, so a few such rows say nothing about the run.
  const at::Tensor typical = folded.units[0]->is_continuous()
                                 ? (losses - folded.units[0]->entropy(visible)).median()
                                 : losses.mean();
  const double loss = typical.item<double>() / static_cast<double>(visible.size(1));
  require_health(loss <= kWorstCrossEntropy,
                 fmt::format("reconstructions are confidently wrong ({:.3g} nats a value)", loss),
                 learning_rate, rules_of(model.options).remedy);
}

}  // namespace bndbm
