#include "src/cli/evaluate_directed.h"

#include "src/directed/gaussian/estimators.h"
#include "src/directed/sbn/passes.h"

namespace bndbm::cli {
namespace {

// The error is that of the sampling, for these rows.
Json directed_result(const Estimate& found, bool is_exact, int64_t samples,
                     const at::Tensor& control) {
  const int64_t rows = found.value.size(0);
  Json result{{"rows", rows},
              {"method", is_exact ? "exact" : "importance"},
              {"log_likelihood", found.value.mean().item<double>()},
              {"log_likelihood_error",
               is_exact ? 0 : found.error.norm().item<double>() / static_cast<double>(rows)},
              {"log_likelihood_kind",
               is_exact ? "exact" : "estimate: importance sampling, too low on average"},
              {"independent_log_likelihood", control.mean().item<double>()}};
  if (!is_exact) {
    result["samples"] = samples;
  }
  return result;
}

}  // namespace

Examples read_generative(const std::string& path, const ReadOptions& options,
                         const Schema& schema) {
  Examples examples{{}, read_rows(path, options, schema)};
  examples.inputs.rows = at::empty({examples.outputs.rows.size(), 0});
  return examples;
}

Json evaluate_directed(const SBN& model, const DirectedEvaluation& request) {
  require_usage(!model->is_generative() || !request.targets,
                "a generative network has no --targets");
  const Examples data =
      model->is_generative()
          ? read_generative(request.data, request.reading, schemas_of(*model).second)
          : read_examples(request.data, request.targets, request.reading, schemas_of(*model));
  const auto drawn = [&](const Rows& rows) {
    return binary_rows(sbn_rows(*model, rows.tensor(), rows.width()), RandomKey::from({}));
  };
  const at::Tensor inputs = drawn(data.inputs.rows);
  const at::Tensor outputs = drawn(data.outputs.rows);
  const bool is_exact = request.method == Method::Exact || is_enumerable(model->options);
  const at::Tensor on = outputs.mean(0, false, at::kDouble);
  return directed_result(is_exact ? Estimate{model->exact_log_likelihood(inputs, outputs), {}}
                                  : model->log_likelihood(inputs, outputs, request.samples),
                         is_exact, request.samples, (on.xlogy(on) + (1 - on).xlogy(1 - on)).sum());
}

Json evaluate_directed(const GaussianNetwork& model, const DirectedEvaluation& request) {
  const bool is_exact = model->layers.size() == 1;
  require_usage(is_exact || request.method != Method::Exact,
                "a Gaussian network with hidden layers has no exact likelihood");
  const Examples data =
      read_examples(request.data, request.targets, request.reading, schemas_of(*model));
  const at::Tensor outputs =
      gaussian_rows(*model, data.outputs.rows.tensor(), /*are_outputs=*/true);
  return directed_result(
      model.ptr()->log_likelihood(data.inputs.rows.tensor(), outputs, request.samples), is_exact,
      request.samples, log_density({model->output_mean, model->output_std.square()}, outputs));
}

}  // namespace bndbm::cli
