#include <bndbm/measures/likelihood.h>
#include <fmt/format.h>

#include "src/engine/gaps.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"

namespace bndbm {
namespace {

at::Tensor binary_input(const DBM& model, const at::Tensor& rows, RandomKey key) {
  return drawn_input(model->options, inference_input(*model, rows), key);
}

// A gap holds the base's own means, whose entropy cancels their term.
at::Tensor independent_log_probability(const engine::Machine& wide, const at::Tensor& rows) {
  const engine::Units& units = *wide.units[0];
  const at::Tensor base = wide.base_signals()[0].unsqueeze(0);
  const at::Tensor filled = at::where(rows.isnan(), units.mean(base), rows);
  return filled.mv(base[0]) + units.entropy(filled) - units.log_normalizer(base);
}

}  // namespace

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

Likelihood likelihood(const DBM& model, const Rows& data, const LikelihoodOptions& options,
                      const std::optional<at::Generator>& generator) {
  constexpr double kMostBitsByDefault = 20;
  constexpr int64_t kBoundSteps = 30;
  constexpr int64_t kRowsAtOnce = 2048;
  TORCH_CHECK(model->has_energy(), kNoEnergy);
  const at::NoGradGuard no_grad;
  const engine::Machine folded = fold(*model);
  check_rows(model->options, data);
  TORCH_CHECK(data.size() > 0, "there are no rows to evaluate");
  TORCH_CHECK(options.samples() >= 1, "expected at least 1 sample for each row, got ",
              options.samples());
  const RandomKey key = RandomKey::from(generator);

  Likelihood result;
  if (options.method() == Method::Exact ||
      (options.method() == Method::Auto && enumerated_bits(folded) <= kMostBitsByDefault)) {
    result.log_z.value = exact_log_partition(folded);
  } else {
    result.method = Method::Ais;
    result.log_z = ais(folded, options.ais(), generator);
    if (options.reverse()) {
      result.reverse_log_z = reverse_ais(folded, binary_input(model, spread_rows(data, 2000), key),
                                         options.ais(), generator);
    }
  }

  const engine::Machine wide = folded.to(at::kDouble);
  const auto samples =
      can_sum_exactly(folded, data.size()) ? std::nullopt : std::optional(options.samples());
  const RandomKey sum_key = RandomKey::from(generator);
  result.hidden_sum_is_exact = true;
  result.rows = at::full({data.size()}, NAN, at::kDouble);
  const auto count = static_cast<double>(data.size());
  for_each_slice(data, kRowsAtOnce, [&](const at::Tensor& part, int64_t first) {
    const at::Tensor rows = binary_input(model, part, {key.seed, first});
    const Tensors values = c10::fmap(infer(folded, rows, kBoundSteps),
                                     [](const at::Tensor& value) { return value.to(at::kDouble); });
    result.bound += (wide.bound(values) - result.log_z.value).sum().item<double>() / count;
    result.independent +=
        independent_log_probability(wide, rows.to(at::kDouble)).sum().item<double>() / count;
    if (options.bound_only()) {
      return;
    }
    const UnnormalizedLikelihood sums = sums_with_gaps(folded, rows, samples, sum_key.fork(first));
    result.rows.narrow(0, first, rows.size(0)).copy_(sums.rows - result.log_z.value);
    result.hidden_sum_is_exact &= sums.exact;
  });
  result.log_likelihood = result.rows.mean().item<double>();
  return result;
}

}  // namespace bndbm
