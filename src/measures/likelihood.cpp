#include <bndbm/measures/likelihood.h>

#include "src/inference/tempered.h"
#include "src/nn/input.h"

namespace bndbm {

bool Likelihood::directions_disagree() const {
  return reverse_log_z && std::abs(reverse_log_z->value - log_z.value) >
                              std::max(0.5, 3 * std::hypot(reverse_log_z->error, log_z.error));
}

Likelihood likelihood(const DBM& model, const at::Tensor& data, const LikelihoodOptions& options,
                      const std::optional<at::Generator>& generator) {
  constexpr int64_t kMostUnitsByDefault = 20;
  constexpr int64_t kBoundSteps = 30;
  const EnergyParameters folded = model->energy_parameters();
  const at::Tensor rows =
      ops::draw(inference_input(*model, checked_rows(*model, data)), RandomKey::from(generator));
  TORCH_CHECK(rows.size(0) > 0, "there are no rows to evaluate");

  Likelihood result;
  if (options.method() == Method::Exact ||
      (options.method() == Method::Auto && enumerated_units(folded) <= kMostUnitsByDefault)) {
    result.log_z.value = exact_log_partition(folded);
  } else {
    result.method = Method::Ais;
    result.log_z = ais(folded, options.ais(), generator);
    if (options.reverse()) {
      result.reverse_log_z = reverse_ais(folded, rows, options.ais(), generator);
    }
  }

  const EnergyParameters wide = folded.to(at::kDouble);
  const at::Tensor base = independent_base(wide).biases[0];
  const Tensors scores = map_rows(rows, [&](const at::Tensor& part) {
    const Tensors values = c10::fmap(mean_field(folded, part, kBoundSteps),
                                     [](const at::Tensor& value) { return value.to(at::kDouble); });
    return Tensors{unnormalized_bound(wide, values).unsqueeze(1), values[0].mv(base).unsqueeze(1)};
  });
  result.bound = scores[0].mean().item<double>() - result.log_z.value;
  result.independent = (scores[1].mean() - at::softplus(base).sum()).item<double>();
  const UnnormalizedLikelihood sums =
      unnormalized_likelihood(folded, rows, options.samples(), generator);
  result.log_likelihood = sums.rows.mean().item<double>() - result.log_z.value;
  result.hidden_sum_is_exact = sums.exact;
  return result;
}

}  // namespace bndbm
