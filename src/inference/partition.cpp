#include "src/engine/partition.h"

#include "torch_ops/guards.h"

namespace bndbm {

int64_t enumerated_units(const EnergyParameters& model) {
  std::array<int64_t, 2> by_parity{};
  for (size_t layer = 0; layer < model.biases.size(); ++layer) {
    by_parity.at(layer % 2) += model.biases[layer].size(-1);
  }
  return std::ranges::min(by_parity);
}

double exact_log_partition(const EnergyParameters& model) {
  const FullPrecision precision;
  return engine::exact_log_partition(engine::Machine(model));
}

LogPartition ais(const EnergyParameters& model, const AisOptions& options,
                 const std::optional<at::Generator>& generator) {
  return engine::ais(engine::Machine(model), options, generator);
}

LogPartition reverse_ais(const EnergyParameters& model, const at::Tensor& visible,
                         const AisOptions& options, const std::optional<at::Generator>& generator) {
  return engine::reverse_ais(engine::Machine(model), visible, options, generator);
}

UnnormalizedLikelihood unnormalized_likelihood(const EnergyParameters& model,
                                               const at::Tensor& visible, int64_t samples,
                                               const std::optional<at::Generator>& generator) {
  const FullPrecision precision;
  TORCH_CHECK(samples >= 1, "expected at least 1 sample for each row, got ", samples);
  const engine::Machine machine(model);
  const bool exact = can_sum_exactly(machine, visible.size(0));
  return {hidden_sums(machine, visible, exact ? std::nullopt : std::optional(samples),
                      RandomKey::from(generator)),
          exact};
}

}  // namespace bndbm
