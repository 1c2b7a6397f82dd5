#include "src/training/noise.h"

#include "src/nn/input.h"
#include "torch_ops/learning.h"

namespace bndbm {
namespace {

// As a share of the spread. Without a floor, a column that repeats one value would take the noise
// to 0 and the likelihood to infinity, and chains would stop moving long before.
constexpr double kLeastNoise = 0.1;
constexpr double kNoiseRate = 0.3;

}  // namespace

void start_standardization(StandardizationImpl& standard, const Rows& rows,
                           const at::Tensor& weights, bool pixels) {
  const auto mean_of = [&](const auto& term) {
    at::Tensor sums = at::zeros({rows.width()}, at::kDouble);
    at::Tensor counts = at::zeros_like(sums);
    for_each_slice(rows, 1000, [&](const at::Tensor& part, int64_t first) {
      const at::Tensor values = part.to(at::kCPU, at::kDouble);
      const at::Tensor shares = weights.defined()
                                    ? weights.narrow(0, first, part.size(0)).to(values).unsqueeze(1)
                                    : values.new_ones({1});
      sums += (term(values) * shares).nansum(0);
      counts += (values.eq(values) * shares).sum(0);
    });
    return sums / counts.clamp_min(1e-300);
  };
  const at::Tensor centre = mean_of([](const at::Tensor& values) { return values; });
  at::Tensor spread =
      mean_of([&](const at::Tensor& values) { return (values - centre).square(); }).sqrt();
  const at::Tensor typical = pixels ? spread.square().mean().sqrt().expand_as(spread) : spread;
  // A column whose values differ only by their rounding has no scale of its own.
  const at::Tensor least = kLeastNoise * at::where(typical > 1e-7 * centre.abs() + 1e-30, typical,
                                                   centre.abs().clamp_min(1));
  standard.centre.copy_(centre);
  standard.spread.copy_(spread.maximum(least));
  standard.least_noise.copy_(least);
  standard.log_noise.zero_();
}

// The states z have the log-density -z²/2 + t z + ..., and log Z does not depend on the noise.
at::Tensor noise_ascent(const engine::Machine& machine, const Tensors& data, int64_t all_rows) {
  return ops::column_means((data[0] - machine.signal(data, 0)).mul_(data[0]).sub_(1), all_rows)[0];
}

// Each step is bounded, since one far outlier would otherwise undo all that was learned.
void ascend_noise(const DBMImpl& model, std::vector<Gradient>& gradients, double rate) {
  const Standardization& standard = model.layers[0]->standard;
  std::erase_if(gradients, [&](const Gradient& gradient) {
    if (!standard || !gradient.parameter.is_same(standard->log_noise)) {
      return false;
    }
    gradient.parameter.add_(gradient.ascent.clamp(-1, 1), kNoiseRate * rate)
        .clamp_min_((standard->least_noise / standard->spread).log());
    return true;
  });
}

}  // namespace bndbm
