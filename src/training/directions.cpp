#include "src/training/directions.h"

#include "src/engine/sweep.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/training/statistics.h"

namespace bndbm {
namespace {

// A direction with this variance learns at half of the rate.
constexpr double kMostVariance = 1;

std::string vectors_name(size_t layer) { return "directions/" + std::to_string(layer); }
std::string variances_name(size_t layer) { return "variances/" + std::to_string(layer); }

// The eigenvalues and eigenvectors of the Gram matrix of a few columns.
std::tuple<at::Tensor, at::Tensor> gram_spectrum(const at::Tensor& columns) {
  const at::Tensor gram = ops::product(columns.t(), columns).to(at::kCPU, at::kDouble);
  // A run that has diverged is left to the next check.
  const auto [values, vectors] = at::linalg_eigh(gram.nan_to_num(0, 0, 0));
  return {values.clamp_min(0).to(columns), vectors.to(columns).contiguous()};
}

// Orthonormal columns with the same span. One that depends on the others shrinks away.
at::Tensor orthonormal(at::Tensor columns) {
  for (int round = 0; round < 2; ++round) {
    const auto [values, vectors] = gram_spectrum(columns);
    columns = ops::product(columns, vectors * (values + 1e-5 * values.max() + 1e-20).rsqrt());
  }
  return columns;
}

}  // namespace

// By subspace iteration, from the same random start each time.
void Directions::find(size_t layer, const at::Tensor& values) {
  // Spreading reaches further down the spectrum than damping.
  const int64_t count = layer == 0 || model_.layers.size() == 2 ? 16 : 32;
  const auto rows = static_cast<double>(values.size(0));
  const at::Tensor centered =
      (values - column_sums(values, values.new_full({values.size(0)}, 1 / rows))) / std::sqrt(rows);
  const at::Tensor transposed = centered.t().contiguous();
  at::Tensor basis =
      ops::draw(values.new_full({values.size(1), std::min(count, values.size(1))}, 0.5), {}) - 0.5;
  // This keeps a small square start from being singular.
  basis.diagonal().add_(0.3);
  for (int round = 0; round < 3; ++round) {
    basis = orthonormal(ops::product(transposed, ops::product(centered, basis)));
  }
  const auto [variances, turn] = gram_spectrum(ops::product(centered, basis));
  loop_.memory.tensors[vectors_name(layer)] = ops::product(basis, turn);
  loop_.memory.tensors[variances_name(layer)] = variances;
}

void Directions::follow() {
  constexpr int64_t kLongestInterval = 128;
  constexpr int64_t kPasses = 3;
  const int64_t done = loop_.memory.done;
  const bool is_due = done % std::clamp<int64_t>(std::bit_floor(static_cast<uint64_t>(done)) / 4, 1,
                                                 kLongestInterval) ==
                      0;
  // The states of Gaussian units grow as their noise shrinks.
  if (done == 1 || (is_due && model_.layers[0]->standard)) {
    find(0, with_means(model_, inference_input(model_, rows_)));
  }
  if (is_due) {
    const Tensors values = infer(fold(model_), inference_input(model_, rows_), kPasses);
    for (size_t layer = 1; layer < std::max<size_t>(values.size() - 1, 2); ++layer) {
      find(layer, values[layer]);
    }
  }
}

at::Tensor Directions::variances(size_t layer) const {
  return loop_.memory.tensors.at(variances_name(layer));
}

at::Tensor Directions::vectors(size_t layer) const {
  return loop_.memory.tensors.at(vectors_name(layer));
}

// D such that I - D Dᵀ is the inverse of I + covariance / `variance`. So each direction has nearly
// its full length if it has more than that variance, and little if it has less.
at::Tensor Directions::vectors_above(size_t layer, double variance) const {
  const at::Tensor own = variances(layer);
  return vectors(layer) * (own / (own + variance)).sqrt();
}

const Directions::Damping& Directions::damping(size_t layer) const {
  Damping& own = damping_.at(layer);
  if (const at::Tensor found = vectors(layer); !own.vectors.is_same(found)) {
    const at::Tensor slow = vectors_above(layer, kMostVariance);
    own = {found, slow, -slow};
  }
  return own;
}

at::Tensor Directions::damped_rows(const at::Tensor& step, size_t layer) const {
  const Damping& own = damping(layer);
  return ops::product(ops::product(step, own.slow), own.negated.t(), step);
}

at::Tensor Directions::damped_columns(const at::Tensor& step, size_t layer) const {
  const Damping& own = damping(layer);
  return ops::product(own.negated, ops::product(own.slow.t(), step), step);
}

// The gradient of log det(I + the signals' covariance / enough), with each direction below scaled
// alike.
at::Tensor Directions::spreading_step(size_t layer) const {
  constexpr double kEnoughForAUnit = 0.005;
  constexpr double kNegligibleVariance = 0.02;
  const LayerImpl& above = *model_.layers[layer];
  const at::Tensor passed =
      ops::product((vectors(layer - 1) * variances(layer - 1).sqrt()).t(), above.weight) *
      above.norm->gain();
  const double enough = kEnoughForAUnit * static_cast<double>(passed.size(1));
  const at::Tensor gram = ops::product(passed, passed.t());
  gram.diagonal().add_(enough);
  const at::Tensor inverse = std::get<0>(at::linalg_inv_ex(gram)).contiguous();
  return ops::product(ops::product(vectors_above(layer - 1, kNegligibleVariance),
                                   inverse * (2 * std::sqrt(enough))),
                      passed);
}

}  // namespace bndbm
