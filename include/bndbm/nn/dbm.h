#pragma once

#include <bndbm/inference/energy.h>
#include <bndbm/nn/layer.h>
#include <bndbm/schema.h>

namespace bndbm {

enum class Kind : uint8_t { BatchNormalized, Centered, Plain };

/// How a model starts, keeps its statistics and learns. docs/model.md compares the three.
enum class Recipe : uint8_t { Stable, Exact, Paper };

/// What becomes of values between 0 and 1.
enum class Binarize : uint8_t {
  Sample,     ///< Training takes fresh Bernoulli draws; inference takes the probabilities.
  Threshold,  ///< Both cut at 0.5.
  None,       ///< Both take the values as they are.
};

struct DBMOptions {
  explicit DBMOptions(std::vector<int64_t> sizes) : sizes_(std::move(sizes)) {}
  DBMOptions(std::initializer_list<int64_t> sizes) : sizes_(sizes) {}

  /// The units of each layer, the visible one first. Two sizes make an RBM.
  TORCH_ARG(std::vector<int64_t>, sizes);
  TORCH_ARG(Kind, kind) = Kind::BatchNormalized;
  TORCH_ARG(Recipe, recipe) = Recipe::Stable;
  TORCH_ARG(Binarize, binarize) = Binarize::Sample;
  /// The mean-field passes of inference, 10,000 at most.
  TORCH_ARG(int64_t, mean_field_steps) = 10;
  /// Lets `forward`, `mean_field` and `reconstruct` use integer products on a CPU, which keep the
  /// hidden values within 0.01 of the exact ones. It is not saved.
  TORCH_ARG(bool, narrow) = false;
  /// The normalized hidden layers, counted from 1. By default, all but the first.
  TORCH_ARG(std::optional<std::vector<int64_t>>, normalized);
  TORCH_ARG(bool, learn_scale) = true;
  TORCH_ARG(bool, learn_shift) = false;
  /// The ε under the normalization's root: by default 1 for `Stable`, else 1e-5.
  TORCH_ARG(std::optional<double>, epsilon);
  /// The spread of all initial weights, in place of the recipe's.
  TORCH_ARG(std::optional<double>, weight_std);
  /// The kind of each layer's units, the visible one first. By default all are "bernoulli".
  TORCH_ARG(std::vector<std::string>, unit_kinds);
  /// Splits the visible layer into softmax groups of so many units. Exactly one unit of a group is
  /// on, but a group of one is a Bernoulli unit. The layer's kind is then "softmax".
  TORCH_ARG(std::vector<int64_t>, groups);
  /// How files become rows. The three options below are fields of it.
  TORCH_ARG(Schema, schema);
  BNDBM_SCHEMA_ARG(image_shape, schema_.image_shape);
  BNDBM_SCHEMA_ARG(columns, schema_.columns);
  BNDBM_SCHEMA_ARG(gaussian, schema_.gaussian);
};

/// Why a model whose `has_energy()` is false has no likelihood.
constexpr const char* kNoEnergy =
    "the paper recipe normalizes with other statistics at every step, so its conditionals belong "
    "to no single energy and it has no likelihood; the stable and exact recipes have one";

struct Reservoir;

/// A deep Boltzmann machine.
///
/// Its methods take rows in [0, 1], or any finite ones for Gaussian units, as [rows, size 0] or as
/// images of that many pixels. If it has groups,
/// or its schema allows gaps, NaN is a gap, and is inferred. The methods change nothing and build
/// no graph, so threads can share a model.
class BNDBM_API DBMImpl : public Freezable<DBMImpl> {
 public:
  explicit DBMImpl(DBMOptions options);

  void reset() override;
  void pretty_print(std::ostream& stream) const override;
  /// For `torch::save` and `torch::load`, which throws if the saved model had other options.
  void save(torch::serialize::OutputArchive& archive) const override;
  void load(torch::serialize::InputArchive& archive) override;

  /// The top layer's mean-field values.
  at::Tensor forward(const at::Tensor& visible);

  /// The mean-field values of each hidden layer.
  [[nodiscard]] Tensors mean_field(const at::Tensor& visible) const;

  /// The visible probabilities that the first hidden layer's mean-field values give.
  [[nodiscard]] at::Tensor reconstruct(const at::Tensor& visible) const;

  /// The visible states of `count` chains after `steps` Gibbs sweeps.
  [[nodiscard]] at::Tensor sample(int64_t count, int64_t steps,
                                  const std::optional<at::Generator>& generator = {}) const;

  /// The probabilities that `sample` draws its result from, which make smoother pictures.
  [[nodiscard]] at::Tensor sample_probabilities(
      int64_t count, int64_t steps, const std::optional<at::Generator>& generator = {}) const;

  /// A copy of the plain DBM that has this model's distribution. Throws unless `has_energy()`.
  [[nodiscard]] EnergyParameters energy_parameters() const;

  /// False if the `paper` recipe normalizes a layer: its conditionals belong to no one energy.
  [[nodiscard]] bool has_energy() const;

  /// Whether states enter the energy less their layer's `mean`.
  [[nodiscard]] bool is_centered() const;

  DBMOptions options;
  /// Registered as `visible`, `hidden1`, `hidden2` and so on.
  std::vector<Layer> layers;
  /// 1 once the visible biases and the statistics have been set from data.
  at::Tensor initialized;
  /// The samples and the log Z that `NegativePhase::Trajectory` leaves. They are saved with the
  /// model, and are ignored once its parameters change.
  std::shared_ptr<const Reservoir> reservoir;
};
TORCH_MODULE(DBM);

}  // namespace bndbm
