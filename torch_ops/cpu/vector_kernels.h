// The float32 vector kernels, over plain memory. Each picks its instruction set at run time and
// adds in an order that does not depend on the number of threads.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "torch_ops/element.h"

namespace bndbm::ops::cpu {

/// A matrix whose rows follow each other without gaps.
template <typename T>
struct MatrixOf {
  T* data;
  int64_t rows;
  int64_t columns;

  [[nodiscard]] T* row(int64_t index) const { return data + index * columns; }
};
using Input = MatrixOf<const float>;
using Output = MatrixOf<float>;

struct DrawCall {
  Input input;
  bool is_signal;  ///< Whether the input goes through a sigmoid first.
  int64_t seed;
  int64_t first_row;
  Output states;
};
void run_draw(const DrawCall& call);

void run_uniform(int64_t seed, int64_t first_row, Output numbers);

/// The count of units in each softmax group of a layer.
using Groups = std::span<const int64_t>;

/// The input holds probabilities.
void run_group_draw(const DrawCall& call, Groups groups);

void run_group_softmax(Input signal, Groups groups, Output means, double* log_normalizers);

/// Whether no cell is a stray, as `ops::note_strays_` has them.
bool run_rows_fit(Input rows, Groups groups, float least, float most, bool gaps);

void run_softplus_sum(Input signal, double* sums);

void run_ascend(float* parameter, const float* gradient, float* velocity, int64_t size,
                element::Ascent ascent);

/// result = states * weight + outer(bias_scale, bias).
struct ProductCall {
  Input states;
  bool transposed;  ///< Whether `states` holds the left factor's transpose.
  Input weight;
  Output result;
  const float* bias = nullptr;
  const float* bias_scale = nullptr;  ///< Null for ones.
  /// If these two are given, each weight counts as (weight - column offset) * row scale.
  const float* column_offsets = nullptr;
  const float* row_scales = nullptr;
};
void run_product(const ProductCall& call);
/// Skips the states that are 0. It takes a bias, and no scales or offsets.
void run_sparse_product(const ProductCall& call);

/// The `pairs` and `units` of `ops::contrast` for one weight. The sides are data and chains.
struct ContrastCall {
  struct Side {
    Input below;
    Input above;
    float share;  ///< What each of its rows counts for.
  };
  std::array<Side, 2> sides;
  const float* below_offset;
  const float* above_offset;
  Output pairs;
  float* below_sums;  ///< Null for all but the lowest weight.
  float* above_sums;
};
void run_contrast(const ContrastCall& call);
/// Returns false, with no result, unless all below are binary, and all above between 0 and 1.
bool run_narrow_contrast(const ContrastCall& call);

/// Adds `weight * above` to `to_below`, unless both are null, and `below * weight` to `to_above`.
struct MarginsCall {
  Input weight;
  const float* below;
  const float* above;
  float* to_below;
  float* to_above;
};
void run_margins(const MarginsCall& call);

struct Magnitudes {
  double squares = 0;
  float largest = 0;

  void add(Magnitudes more) {
    squares += more.squares;
    largest = std::max(largest, more.largest);
  }
};
/// Also adds the sums of the magnitudes along each row to `to_below`, and down each column to
/// `to_above`.
Magnitudes run_magnitudes(Input weight, float* to_below, float* to_above);

struct MeanFieldCall {
  Input signal;
  std::vector<Input> weights;
  std::vector<const float*> biases;
  std::vector<const float*> starts;
  int64_t steps;
  std::vector<Output> values;
};
void run_mean_field(const MeanFieldCall& call);
/// As `ops::narrow_mean_field`, for two or more layers.
void run_narrow_mean_field(const MeanFieldCall& call, bool guarded);

/// Mean-field on weights that are not folded. A layer sends gain * (value - offset), and its signal
/// is its bias plus gain * what arrives.
struct FewRowsCall {
  struct Layer {
    std::vector<float> gain;
    std::vector<float> bias;
    const float* offset;  ///< Null for zeros.
    const float* start;
  };
  Input visible;
  std::vector<Input> weights;
  std::vector<Layer> layers;
  int64_t steps;
  std::vector<Output> values;  ///< Of the hidden layers.
};
void run_few_rows(const FewRowsCall& call);

/// `maps` and `result` have a row for each image.
struct PoolingCall {
  Input down;
  Input across;
  Output result;
};
struct FilterCall {
  Input maps;
  int64_t height;
  int64_t width;
  int64_t channels;
  Input weight;
  const float* bias;
  int64_t side;
  std::optional<double> floor;
  std::vector<PoolingCall> poolings;
};
void run_filter_and_pool(const FilterCall& call);

struct GibbsCall {
  std::vector<Input> states;
  std::vector<Input> weights;
  std::vector<const float*> biases;
  int64_t sweeps;
  bool narrow;
  int64_t seed;
  int64_t first_row;
  std::vector<Output> drawn;
  std::vector<Output> probabilities;
  Groups groups = {};          ///< Of the lowest layer, or none.
  const bool* held = nullptr;  ///< Which of its units keep their states, if it has groups.
  /// Other rows of that layer, if any, and where the signals go that they give the next.
  Input beside = {};
  Output signals_beside = {};
};
/// Returns false, with no result, unless the states are binary and the weights finite.
bool run_gibbs(const GibbsCall& call);

}  // namespace bndbm::ops::cpu
