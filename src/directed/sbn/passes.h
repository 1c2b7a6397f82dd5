// A sigmoid belief network on the library's 0/1 kernels. With x = 2s - 1, a unit's log-odds 2a are
// s @ 4W + 2(b - ΣW).
#pragma once

#include <bndbm/directed/sbn.h>

namespace bndbm {

/// A layer in 0/1 form. Its tensors are [rows, samples, units], or [rows, 1, units] where all
/// samples of a row agree.
struct FoldedLayer {
  FoldedLayer(const SigmoidLayer& layer, const at::Tensor& like);

  [[nodiscard]] at::Tensor odds(const at::Tensor& from) const;

  SigmoidLayer layer;
  at::Tensor weight;
  at::Tensor bias;
};

struct FoldedSbn {
  explicit FoldedSbn(const SBNImpl& model);

  std::vector<FoldedLayer> down;
  std::vector<FoldedLayer> up;
};

/// One layer's states `to`, with the `odds` that it gave them after `from`.
struct Transition {
  const FoldedLayer* layer;
  at::Tensor from;
  at::Tensor odds;
  at::Tensor to;

  /// float64 [rows, samples].
  [[nodiscard]] at::Tensor log_probability() const;
};
using Path = std::vector<Transition>;

/// Draws `samples` times through `layers`. The key's first row counts rows, not samples.
Path draw_path(c10::ArrayRef<FoldedLayer> layers, const at::Tensor& start, int64_t samples,
               RandomKey key);

/// The path that `layers` would take through these states, one more than there are layers.
Path path_through(const std::vector<FoldedLayer>& layers, const Tensors& states);

/// `start`, and the states of each step.
Tensors states_of(const at::Tensor& start, const Path& path);

/// Hidden states for some rows, drawn from the recognition network or else from the network itself.
struct Particles {
  Particles(const FoldedSbn& model, const at::Tensor& inputs, const at::Tensor& outputs,
            int64_t samples, RandomKey key);

  Path network;
  Path recognition;
  at::Tensor log_weights;  ///< float64 [rows, samples].
};

/// Checked rows on the model's device, thresholded if it asks for that.
at::Tensor sbn_rows(const SBNImpl& model, const at::Tensor& rows, int64_t width);

namespace checked {
/// `SBNImpl::activities` of rows that have been checked.
Tensors activities(const SBNImpl& model, const at::Tensor& rows);
}  // namespace checked

/// A draw of rows in [0, 1], which may have no columns.
at::Tensor binary_rows(const at::Tensor& rows, RandomKey key);

constexpr int64_t kMostEnumeratedUnits = 12;

/// Whether the network has an exact likelihood.
inline bool is_enumerable(const SBNOptions& options) {
  return std::all_of(options.sizes().begin(), options.sizes().end() - 1,
                     [](int64_t size) { return size <= kMostEnumeratedUnits; });
}

}  // namespace bndbm
