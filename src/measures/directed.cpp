#include <bndbm/measures/directed.h>

#include "src/directed/gaussian/estimators.h"
#include "src/directed/sbn/passes.h"

namespace bndbm {
namespace {

void check_not_annealed(Method method) {
  TORCH_CHECK_VALUE(method == Method::Auto || method == Method::Exact,
                    "a directed model has no log Z to anneal; leave out --method");
}

DirectedLikelihood summary_of(const Estimate& found, bool exact, const at::Tensor& control) {
  const auto rows = static_cast<double>(found.value.size(0));
  return {exact, found.value.mean().item<double>(),
          exact ? 0 : found.error.norm().item<double>() / rows, control.mean().item<double>(),
          found.value};
}

}  // namespace

DirectedLikelihood directed_likelihood(const SBN& model, const Rows& inputs, const Rows& outputs,
                                       Method method, int64_t samples,
                                       const std::optional<at::Generator>& generator) {
  check_not_annealed(method);
  const auto drawn = [&](const Rows& rows) {
    return binary_rows(sbn_rows(*model, rows.tensor(), rows.width()), RandomKey::from(generator));
  };
  const at::Tensor first = drawn(inputs);
  const at::Tensor last = drawn(outputs);
  const bool exact = method == Method::Exact || is_enumerable(model->options);
  const at::Tensor on = last.mean(0, false, at::kDouble);
  return summary_of(exact ? Estimate{model->exact_log_likelihood(first, last), {}}
                          : model->log_likelihood(first, last, samples, generator),
                    exact, (on.xlogy(on) + (1 - on).xlogy(1 - on)).sum());
}

DirectedLikelihood directed_likelihood(const GaussianNetwork& model, const Rows& inputs,
                                       const Rows& outputs, Method method, int64_t samples,
                                       const std::optional<at::Generator>& generator) {
  check_not_annealed(method);
  TORCH_CHECK(model->options, "a network of your own modules has no control; call log_likelihood");
  const bool exact = model->layers.size() == 1;
  TORCH_CHECK_VALUE(exact || method != Method::Exact,
                    "a Gaussian network with hidden layers has no exact likelihood");
  const at::Tensor last = gaussian_rows(*model, outputs.tensor(), /*are_outputs=*/true);
  return summary_of(model.ptr()->log_likelihood(inputs.tensor(), last, samples, generator), exact,
                    log_density({model->output_mean, model->output_std.square()}, last));
}

}  // namespace bndbm
