#include <bndbm/measures/likelihood.h>
#include <fmt/format.h>

#include "src/engine/partition.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"

namespace bndbm {

bool Likelihood::directions_disagree() const {
  return reverse_log_z && std::abs(reverse_log_z->value - log_z.value) >
                              std::max(0.5, 3 * std::hypot(reverse_log_z->error, log_z.error));
}

std::vector<std::string> Likelihood::warnings() const {
  std::vector<std::string> found;
  if (directions_disagree()) {
    found.push_back(fmt::format(
        "forward and reverse AIS disagree by {:.2f} nats, so the likelihood is uncertain by as "
        "much; raise --temperatures",
        std::abs(reverse_log_z.value().value - log_z.value)));
  }
  if (method == Method::Ais && log_z.effective_samples < 10) {
    found.push_back(fmt::format(
        "only {:.1f} AIS chains are effective, so log_z_error is too low; raise --temperatures",
        log_z.effective_samples));
  }
  return found;
}

Likelihood likelihood(const DBM& model, const at::Tensor& data, const LikelihoodOptions& options,
                      const std::optional<at::Generator>& generator) {
  constexpr double kMostBitsByDefault = 20;
  constexpr int64_t kBoundSteps = 30;
  TORCH_CHECK(model->has_energy(), kNoEnergy);
  const at::NoGradGuard no_grad;
  const engine::Machine folded = fold(*model);
  const engine::Units& visible = *folded.units[0];
  const at::Tensor rows = visible.draw_at(
      inference_input(*model, checked_rows(model->options, data)), RandomKey::from(generator));
  TORCH_CHECK(rows.size(0) > 0, "there are no rows to evaluate");

  Likelihood result;
  if (options.method() == Method::Exact ||
      (options.method() == Method::Auto && enumerated_bits(folded) <= kMostBitsByDefault)) {
    result.log_z.value = exact_log_partition(folded);
  } else {
    result.method = Method::Ais;
    result.log_z = ais(folded, options.ais(), generator);
    if (options.reverse()) {
      result.reverse_log_z = reverse_ais(folded, rows, options.ais(), generator);
    }
  }

  const engine::Machine wide = folded.to(at::kDouble);
  const at::Tensor base = wide.base_signals()[0];
  const Tensors scores = map_rows(rows, [&](const at::Tensor& part) {
    const Tensors values = c10::fmap(infer(folded, part, kBoundSteps),
                                     [](const at::Tensor& value) { return value.to(at::kDouble); });
    return Tensors{wide.bound(values).unsqueeze(1), values[0].mv(base).unsqueeze(1)};
  });
  result.bound = scores[0].mean().item<double>() - result.log_z.value;
  result.independent =
      (scores[1].mean() - visible.log_normalizer(base.unsqueeze(0))).item<double>();
  const UnnormalizedLikelihood sums =
      unnormalized_likelihood(folded, rows, options.samples(), generator);
  result.log_likelihood = sums.rows.mean().item<double>() - result.log_z.value;
  result.hidden_sum_is_exact = sums.exact;
  return result;
}

}  // namespace bndbm
