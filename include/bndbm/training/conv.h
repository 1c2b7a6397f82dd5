#pragma once

#include <bndbm/nn/conv.h>
#include <bndbm/training/options.h>

namespace bndbm {

/// Trains without labels and without autograd: each layer alone, and then both together. A new
/// model takes its whitening from the images, and with 0 epochs it keeps its random filters.
///
/// Of the `options` it takes the epochs, batch size, rate, schedule, weight decay, row weights,
/// checkpoint, `on_progress` and `should_stop`. It runs in one process, and throws if it diverges.
/// Returns false if `should_stop` ended it early.
BNDBM_API bool fit(ConvDBM model, const Images& images, const TrainOptions& options = {},
                   const std::optional<at::Generator>& generator = {});

/// The epochs that it plans: by default, as many as make 3,000 steps for each layer.
BNDBM_API int64_t planned_epochs(const ConvOptions& model, const TrainOptions& options,
                                 int64_t images);

}  // namespace bndbm
