#include "src/directed/importance.h"

#include <ATen/ATen.h>

namespace bndbm {

Estimate importance_estimate(int64_t rows, int64_t samples,
                             const std::function<at::Tensor(int64_t, int64_t)>& log_weights) {
  constexpr int64_t kSamplesAtATime = 2000;
  TORCH_CHECK(rows > 0, "there are no rows to evaluate");
  TORCH_CHECK(samples >= 2, "an estimate with an error needs 2 or more samples, got ", samples);
  const int64_t size = std::max<int64_t>(kSamplesAtATime / samples, 1);
  Estimate all;
  for (int64_t first = 0; first < rows; first += size) {
    const at::Tensor logs = log_weights(first, std::min(first + size, rows)).to(at::kDouble);
    if (first == 0) {
      all = {logs.new_empty({rows}), logs.new_empty({rows})};
    }
    all.value.slice(0, first, first + size).copy_(logs.logsumexp(1) - std::log(samples));
    // To first order, the error of a logarithm is the relative error of its argument.
    all.error.slice(0, first, first + size).copy_(logs.softmax(1).std(1) * std::sqrt(samples));
  }
  return all;
}

}  // namespace bndbm
