#include <bndbm/measures/likelihood.h>
#include <fmt/format.h>

#include "src/engine/gaps.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/reservoir.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

at::Tensor binary_input(const DBM& model, const at::Tensor& rows, RandomKey key) {
  return drawn_input(model->options, inference_input(*model, rows), key);
}

// By over so many `nats` and by three standard errors.
bool is_above(const LogPartition& one, const LogPartition& other, double nats = 0.5) {
  return one.value - other.value > std::max(nats, 3 * std::hypot(one.error, other.error));
}

bool differ(const LogPartition& one, const LogPartition& other) {
  return is_above(one, other) || is_above(other, one);
}

// A result with its method and its figures of log Z.
Likelihood with_log_z(const DBM& model, const engine::Machine& folded, const Rows& data,
                      const LikelihoodOptions& options, RandomKey key,
                      const std::optional<at::Generator>& generator) {
  constexpr double kMostBitsByDefault = 20;
  const Method method = options.method();
  Likelihood result;
  if (const Reservoir* reservoir = current_reservoir(*model, folded)) {
    result.trajectory_log_z = reservoir->log_z;
  }
  TORCH_CHECK(method != Method::Trajectory || result.trajectory_log_z,
              "the model has no ladder's log Z; train it with --negative-phase trajectory, or "
              "leave out --method");
  if (method == Method::Exact ||
      (method == Method::Auto && enumerated_bits(folded) <= kMostBitsByDefault)) {
    result.log_z.value = exact_log_partition(folded);
    return result;
  }
  result.method = Method::Ais;
  result.log_z = ais(folded, options.ais(), generator);
  if (result.trajectory_log_z) {
    result.ais_log_z = result.log_z;
    // AIS hardly ever errs high, so a ladder that is well below it has lost a mode.
    if (method == Method::Trajectory ||
        (method == Method::Auto && !is_above(result.log_z, *result.trajectory_log_z, 0))) {
      result.method = Method::Trajectory;
      result.log_z = *result.trajectory_log_z;
    }
  }
  if (options.reverse() && result.method == Method::Ais) {
    result.reverse_log_z = reverse_ais(folded, binary_input(model, spread_rows(data, 2000), key),
                                       options.ais(), generator);
  }
  return result;
}

}  // namespace

bool Likelihood::directions_disagree() const {
  return reverse_log_z && differ(*reverse_log_z, log_z);
}

std::vector<std::string> Likelihood::warnings() const {
  std::vector<std::string> found;
  if (directions_disagree()) {
    found.push_back(fmt::format(
        "forward and reverse AIS disagree by {:.2f} nats, so the likelihood is uncertain by as "
        "much; raise --temperatures",
        std::abs(reverse_log_z.value().value - log_z.value)));
  }
  if (ais_log_z && differ(*ais_log_z, trajectory_log_z.value())) {
    const double lead = ais_log_z->value - trajectory_log_z->value;
    found.push_back(fmt::format("AIS puts log Z {:.2f} nats {}", std::abs(lead),
                                lead > 0 ? "above the ladder, which has therefore missed a mode"
                                         : "below the ladder, as it does when it misses a mode"));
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
  constexpr int64_t kBoundSteps = 30;
  constexpr int64_t kRowsAtOnce = 2048;
  TORCH_CHECK(model->has_energy(), kNoEnergy);
  const PlainMath plain_math;
  const engine::Machine folded = fold(*model);
  check_rows(model->options, data);
  TORCH_CHECK(data.size() > 0, "there are no rows to evaluate");
  TORCH_CHECK(options.samples() >= 1, "expected at least 1 sample for each row, got ",
              options.samples());
  const RandomKey key = RandomKey::from(generator);

  Likelihood result = with_log_z(model, folded, data, options, key, generator);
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
    result.bound += (in_data_units(*model, wide.bound(values), rows) - result.log_z.value)
                        .sum()
                        .item<double>() /
                    count;
    result.independent +=
        independent_control(*model, folded.means[0], rows).sum().item<double>() / count;
    if (options.bound_only()) {
      return;
    }
    const UnnormalizedLikelihood sums = sums_with_gaps(folded, rows, samples, sum_key.fork(first));
    result.rows.narrow(0, first, rows.size(0))
        .copy_(in_data_units(*model, sums.rows, rows) - result.log_z.value);
    result.hidden_sum_is_exact &= sums.exact;
    tell(options.on_rows(), first + rows.size(0), data.size());
  });
  result.log_likelihood = result.rows.mean().item<double>();
  return result;
}

}  // namespace bndbm
